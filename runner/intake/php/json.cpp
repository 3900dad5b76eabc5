#include "intake/php/json.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "model/errors.hpp"
#include "model/json_scan.hpp"
#include "model/message.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

using namespace std::string_view_literals;

// MySQL's limit. Many models may refer to one row, and each searches it.
constexpr size_t max_columns = 4096;

struct Orm {
  std::string_view row;  // the property that holds the columns
  std::array<std::string_view, 2>
      others;            // properties which tell a model from an object that only has that one
  std::string_view key;  // the plain name of the one that names the primary key
};

constexpr std::array orms{
    // think-orm 2 and 3, whose private property names its class; then think-orm 4, and Eloquent.
    Orm{"\0think\\Model\0data"sv, {}, "pk"}, Orm{"data", {"origin", "withAttr"}, "pk"},
    Orm{"\0*\0attributes"sv, {"\0*\0original"sv, "\0*\0primaryKey"sv}, "primaryKey"}};

bool is_model(const PhpValue& object, const Orm& orm) {
  const auto has = [&](std::string_view key) { return key.empty() || object.find(key) != nullptr; };
  return has(orm.row) && std::ranges::all_of(orm.others, has);
}

std::vector<std::string_view> key_columns(const PhpValue& model, const Orm& orm, const PhpValues& values) {
  std::vector<std::string_view> columns;
  for (const PhpValue::Member& property : model.members) {
    if (property_name(property.key) != orm.key) continue;
    const PhpValue& key = values[property.value];
    if (key.kind == PhpValue::Kind::string) return {key.text};
    for (const PhpValue::Member& column : key.members) columns.push_back(values[column.value].text);
    break;
  }
  if (columns.empty()) columns.emplace_back("id");
  return columns;
}

// What only the framework has a use for: the rest of Laravel's stand-in for a model, and a flag of its
// collections.
bool is_internal(const PhpValue& object, std::string_view key) {
  if (object.text == R"(Illuminate\Contracts\Database\ModelIdentifier)") return key != "class" && key != "id";
  return object.kind == PhpValue::Kind::object && key == "\0*\0escapeWhenCastingToString"sv;
}

bool is_list(const PhpValue& array) {
  size_t index = 0;
  for (const PhpValue::Member& member : array.members) {
    if (member.key != cat(index++)) return false;
  }
  return true;
}

class PhpJsonWriter {
 public:
  explicit PhpJsonWriter(const PhpValues& values) : values_(values), spans_(values.size()) {}

  std::string write() && {
    write_value(0, 0);
    // A value that was copied may have come to lie deeper than it first did.
    check_json(out_, "its data");
    return std::move(out_);
  }

 private:
  using Kind = PhpValue::Kind;

  // Where a value's JSON stands. It has a start and no size while it is being written.
  struct Span {
    size_t start = std::string::npos;
    size_t size = 0;
  };

  // Each value is converted once and then copied, so references cost no more than the text that they make.
  void write_value(size_t index, int depth) {
    Span& span = spans_[index];
    if (span.start == std::string::npos) {
      span.start = out_.size();
      convert(values_[index], depth);
      span.size = out_.size() - span.start;
    } else if (span.size > 0) {
      out_.append(out_, span.start, span.size);
    } else {
      throw BadInput("it holds a value that holds itself");
    }
    if (out_.size() > max_data_bytes) throw TooLarge("it is over 1 MiB as JSON, the limit for data");
  }

  void convert(const PhpValue& value, int depth) {
    switch (value.kind) {
      case Kind::null: out_ += "null"; return;
      case Kind::boolean: out_ += value.text == "1" ? "true" : "false"; return;
      case Kind::integer: out_ += value.text; return;
      case Kind::real: return write_real(value.text);
      case Kind::string:
      case Kind::enum_case: return write_string(value.text);
      case Kind::array:
      case Kind::object: break;
    }
    if (depth == max_data_depth) throw TooLarge(cat("it nests deeper than ", max_data_depth, " levels"));
    if (value.text.ends_with("\\SerializableClosure")) throw BadInput("it holds a closure, which is code");
    if (value.kind == Kind::array && is_list(value)) return write_list(value, depth + 1);
    const auto key = value.kind == Kind::object ? primary_key_of(value, values_) : std::nullopt;
    key ? write_model(value.text, *key, depth + 1) : write_object(value, depth + 1);
  }

  void write_real(std::string_view text) {
    if (text.ends_with("INF") || text == "NAN") throw BadInput(cat("it holds ", text, ", which JSON cannot"));
    out_ += text;
  }

  void write_string(std::string_view text) {
    if (!is_utf8(text)) throw BadInput("it holds a string that is not UTF-8");
    append_quoted(out_, text);
  }

  void write_list(const PhpValue& array, int depth) {
    out_ += '[';
    for (const PhpValue::Member& member : array.members) {
      if (&member != array.members.data()) out_ += ',';
      write_value(member.value, depth);
    }
    out_ += ']';
  }

  void write_model(std::string_view type, const std::vector<PhpValue::Member>& key, int depth) {
    out_ += R"({"class":)";
    write_string(type);
    out_ += R"(,"id":)";
    key.size() == 1 ? write_value(key.front().value, depth) : write_object({Kind::array, {}, key}, depth);
    out_ += '}';
  }

  void write_object(const PhpValue& object, int depth) {
    std::set<std::string_view> names;
    out_ += '{';
    for (const PhpValue::Member& member : object.members) {
      const std::string_view name = object.kind == Kind::object ? property_name(member.key) : member.key;
      if (is_internal(object, member.key)) continue;
      // A class and its parent can each have a private property of one name.
      if (!names.insert(name).second) throw BadInput(cat("it holds two properties named ", quote(name)));
      if (names.size() > 1) out_ += ',';
      write_string(name);
      out_ += ':';
      write_value(member.value, depth);
    }
    out_ += '}';
  }

  const PhpValues& values_;
  std::vector<Span> spans_;
  std::string out_;
};

}  // namespace

std::optional<std::vector<PhpValue::Member>> primary_key_of(const PhpValue& object, const PhpValues& values) {
  const auto* orm = std::ranges::find_if(orms, [&](const Orm& each) { return is_model(object, each); });
  if (orm == orms.end()) return std::nullopt;

  const PhpValue& row = values[object.find(orm->row)->value];
  if (row.members.size() > max_columns)
    throw TooLarge(cat("it holds a model of over ", max_columns, " columns"));
  std::vector<PhpValue::Member> key;
  for (const std::string_view name : key_columns(object, *orm, values)) {
    const PhpValue::Member* column = row.find(name);
    if (column == nullptr || values[column->value].kind == PhpValue::Kind::null) {
      throw BadInput(cat("it holds a model ", quote(object.text), " without its primary key ", quote(name)));
    }
    key.push_back(*column);
  }
  return key;
}

std::string php_to_json(const PhpValues& values) {
  return PhpJsonWriter(values).write();
}

}  // namespace jobdock::runner
