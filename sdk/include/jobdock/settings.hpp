// Reads a job's `settings`, with errors that name the setting and the fix. Header only, C++17.
#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace jobdock {

// It never quotes the value, which may be a secret.
class BadSetting : public std::invalid_argument {
 public:
  BadSetting(const std::string& key, const std::string& problem)
      : std::invalid_argument("setting \"" + key + "\" " + problem) {}
};

// A checked view of a job's `settings`, which must outlive it. Every member throws BadSetting.
class Settings {
 public:
  // Refuses any key that is not among `keys`.
  Settings(const nlohmann::json& values, const std::vector<std::string>& keys) : values_(&values) {
    for (const auto& entry : values.items()) {
      if (std::find(keys.begin(), keys.end(), entry.key()) != keys.end()) continue;
      std::string choices;
      for (const std::string& key : keys) choices += (choices.empty() ? "" : ", ") + key;
      throw BadSetting(entry.key(), "is unknown; use one of: " + choices);
    }
  }
  // Allows any key.
  Settings(const nlohmann::json& values) : values_(&values) {}

  // Without a fallback, the key is required.
  std::string text(const std::string& key, const std::optional<std::string>& fallback = std::nullopt) const {
    if (!values_->contains(key)) {
      if (fallback) return *fallback;
      throw BadSetting(key, "is missing; add it to the job's \"settings\"");
    }
    if (!values_->at(key).is_string()) throw BadSetting(key, "must be a string");
    return values_->at(key).get<std::string>();
  }

  // "500ms", "1.5s", "2m" or "1h".
  std::chrono::milliseconds duration(const std::string& key, std::chrono::milliseconds fallback) const {
    using namespace std::chrono_literals;
    if (!values_->contains(key)) return fallback;
    const std::string written = values_->at(key).is_string() ? text(key) : "";
    const size_t digits = std::min(written.find_first_not_of("0123456789."), written.size());
    const std::string unit = written.substr(digits);
    const std::chrono::milliseconds size = unit == "ms"  ? 1ms
                                           : unit == "s" ? 1s
                                           : unit == "m" ? 1min
                                           : unit == "h" ? 1h
                                                         : 0ms;
    size_t start = 0;
    while (start + 1 < digits && written[start] == '0' && written[start + 1] != '.')
      ++start;  // JSON takes no leading zero
    const nlohmann::json count = nlohmann::json::parse(written.substr(start, digits - start), nullptr, false);
    const auto duration = (count.is_number() ? count.get<double>() : 0) * size;
    if (duration < 1ms || duration > 24h)
      throw BadSetting(key, R"(must be a duration from "1ms" to "24h", with its unit, such as "10s")");
    return std::chrono::round<std::chrono::milliseconds>(duration);
  }

  // An object of strings; empty if the key is absent.
  std::map<std::string, std::string> texts(const std::string& key) const {
    const nlohmann::json found = object(key, nlohmann::json::object());
    std::map<std::string, std::string> texts;
    for (const auto& entry : found.items()) {
      if (!entry.value().is_string()) throw BadSetting(key, "must hold only strings");
      texts[entry.key()] = entry.value().get<std::string>();
    }
    return texts;
  }

  nlohmann::json object(const std::string& key, const nlohmann::json& fallback) const {
    const nlohmann::json& found = values_->contains(key) ? values_->at(key) : fallback;
    if (!found.is_object()) throw BadSetting(key, "must be an object");
    return found;
  }

 private:
  const nlohmann::json* values_;
};

// The value of each placeholder, by its name.
using Placeholders = std::map<std::string, std::string>;

// A setting such as "Order {order_id} is paid". A placeholder is a name of small letters and underscores, in
// braces. Other braces are plain text.
class Template {
 public:
  // Keeps a value from changing the meaning of what it lands in.
  using Escape = std::string (*)(std::string_view value);

  // Throws BadSetting, for `key`, if a placeholder is not among the names of `known`.
  Template(const std::string& key, std::string_view text, const Placeholders& known) {
    size_t start = 0;
    for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{', open + 1)) {
      const size_t close = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", open + 1);
      if (close == std::string_view::npos || close == open + 1 || text[close] != '}') continue;
      const std::string name(text.substr(open + 1, close - open - 1));
      if (known.count(name) == 0) {
        std::string choices;
        for (const auto& entry : known)
          choices += (choices.empty() ? "use one of: {" : ", {") + entry.first + "}";
        throw BadSetting(key, "has the unknown placeholder {" + name + "}; " +
                                  (choices.empty() ? "it takes none" : choices));
      }
      pieces_.push_back({std::string(text.substr(start, open - start)), name});
      start = close + 1;
    }
    pieces_.push_back({std::string(text.substr(start)), ""});
  }

  // One pass: braces within a value are not looked at.
  std::string fill(const Placeholders& values, Escape escape = nullptr) const {
    std::string filled;
    for (const auto& [text, placeholder] : pieces_) {
      filled += text;
      if (placeholder.empty()) continue;
      const auto value = values.find(placeholder);
      if (value == values.end())
        throw std::invalid_argument("the handler gave no value for {" + placeholder + "}");
      filled += escape != nullptr ? escape(value->second) : value->second;
    }
    return filled;
  }

  // The text with a space for each placeholder.
  std::string fixed_text() const {
    std::string fixed;
    for (const Piece& piece : pieces_) fixed += piece.text + (piece.placeholder.empty() ? "" : " ");
    return fixed;
  }

 private:
  struct Piece {
    std::string text;
    std::string placeholder;  // follows the text; empty in the last piece
  };

  std::vector<Piece> pieces_;
};

}  // namespace jobdock
