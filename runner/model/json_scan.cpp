#include "model/json_scan.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>

#include "model/errors.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

using rapidjson::SizeType;

// Numbers stay text, so that none is rounded or refused for its length.
constexpr unsigned ascii_flags = rapidjson::kParseNumbersAsStringsFlag;
// Checking the encoding doubles the cost of a scan.
constexpr unsigned utf8_flags = ascii_flags | rapidjson::kParseValidateEncodingFlag;

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
}

// RapidJSON sets the names of these methods.
// NOLINTBEGIN(readability-identifier-naming)
struct Allocator : rapidjson::CrtAllocator {
  // RapidJSON's own returns null when memory runs out, and the reader writes there.
  void* Realloc(void* block, size_t old_size, size_t size) {
    void* moved = CrtAllocator::Realloc(block, old_size, size);
    if (moved == nullptr && size > 0) throw std::bad_alloc();
    return moved;
  }
};

using JsonReader = rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, Allocator>;

class Scanner : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Scanner> {
 public:
  Scanner(std::string_view text, int max_depth, JsonOutline* outline, size_t max_parts = SIZE_MAX)
      : text_(text),
        stream_(text.data(), text.size()),
        max_depth_(max_depth),
        outline_(outline),
        max_parts_(max_parts) {}

  void scan(std::string_view subject) {
    JsonReader reader;
    const rapidjson::ParseResult result = is_ascii(text_) ? reader.Parse<ascii_flags>(stream_, *this)
                                                          : reader.Parse<utf8_flags>(stream_, *this);
    if (outline_ != nullptr && outline_->parts.size() > max_parts_) {
      throw TooLarge(cat(subject, " has more than ", max_parts_, " entries; send it in several parts"));
    }
    if (result.IsError()) {
      refuse(subject, result.Offset(), problem_.empty() ? GetParseError_En(result.Code()) : problem_);
    }
    if (stream_.Tell() != text_.size()) refuse(subject, stream_.Tell(), "A NUL byte follows the value.");
  }

  bool Default() { return end_value(); }
  bool String(const char* text, SizeType size, bool /*copy*/) { return whole({text, size}) && end_value(); }
  bool StartObject() { return open(JsonOutline::Kind::object); }
  bool StartArray() { return open(JsonOutline::Kind::array); }
  bool EndObject(SizeType /*members*/) { return close(); }
  bool EndArray(SizeType /*elements*/) { return close(); }

  bool RawNumber(const char* text, SizeType size, bool /*copy*/) {
    const std::string_view number(text, size);
    const bool may_overflow = size > 300 || number.find_first_of("eE") != std::string_view::npos;
    if (may_overflow && std::isinf(std::strtod(std::string(number).c_str(), nullptr))) {
      problem_ = "The number is too large.";
      return false;
    }
    return end_value();
  }

  bool Key(const char* text, SizeType size, bool /*copy*/) {
    if (depth_ == 1 && outline_ != nullptr) {
      key_.assign(text, size);
      part_start_ = stream_.Tell();
    }
    return whole({text, size});
  }

 private:
  // RapidJSON lets a lone low surrogate through, which a handler's job.data() would refuse.
  bool whole(std::string_view decoded) {
    if (decoded.find('\xED') == std::string_view::npos || is_utf8(decoded)) return true;
    problem_ = "A \\u escape is half of a surrogate pair.";
    return false;
  }

  bool open(JsonOutline::Kind kind) {
    if (depth_ == 0 && outline_ != nullptr) {
      outline_->kind = kind;
      part_start_ = stream_.Tell();
    }
    if (++depth_ <= max_depth_) return true;
    problem_ = cat("It nests too deep; the limit for data is ", max_data_depth, " levels.");
    return false;
  }

  bool close() {
    --depth_;
    return end_value();
  }

  bool end_value() {
    if (depth_ != 1 || outline_ == nullptr) return true;
    const size_t start = text_.find_first_not_of(" \t\r\n:,", part_start_);
    part_start_ = stream_.Tell();
    outline_->parts.push_back({std::move(key_), text_.substr(start, part_start_ - start)});
    key_.clear();
    return outline_->parts.size() <= max_parts_;
  }

  [[noreturn]] void refuse(std::string_view subject, size_t offset, std::string_view problem) const {
    // The text itself stays out of the message: it may be private, and messages are logged.
    const std::string where = offset < text_.size() ? cat("at byte ", offset + 1) : "at its end";
    throw Malformed(cat(subject, " is not valid JSON ", where, ": ", problem));
  }

  std::string_view text_;
  rapidjson::MemoryStream stream_;
  int max_depth_;
  JsonOutline* outline_;
  size_t max_parts_;
  int depth_ = 0;
  size_t part_start_ = 0;
  std::string key_;
  std::string problem_;
};

struct StringDecoder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, StringDecoder> {
  bool String(const char* text, SizeType size, bool /*copy*/) {
    value.assign(text, size);
    return true;
  }

  std::string value;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

std::string_view JsonOutline::member(std::string_view key) const {
  if (kind != Kind::object) return {};
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    if (part->key == key) return part->raw;
  }
  return {};
}

void check_json(std::string_view text, std::string_view subject) {
  Scanner(text, max_data_depth, nullptr).scan(subject);
}

JsonOutline outline_json(std::string_view text, std::string_view subject, int wrappers, size_t max_parts) {
  JsonOutline outline;
  Scanner(text, max_data_depth + wrappers, &outline, max_parts).scan(subject);
  return outline;
}

bool is_json(std::string_view text) {
  try {
    check_json(text, "text");
    return true;
  } catch (const Malformed&) {
    return false;
  }
}

std::string decode_json_string(std::string_view raw) {
  if (raw.find('\\') == std::string_view::npos) return std::string(raw.substr(1, raw.size() - 2));
  rapidjson::MemoryStream stream(raw.data(), raw.size());
  StringDecoder decoder;
  JsonReader().Parse(stream, decoder);
  return std::move(decoder.value);
}

}  // namespace jobdock::runner
