// Reads a job's data into a struct, for job.data<Order>(). plugin.hpp includes it. Header only, C++17.
//
//   struct Order {
//     int64_t order_id;
//     std::optional<std::string> note;
//     JOBDOCK_FIELDS(order_id, note)
//   };
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace jobdock {

// The job's data is not what its handler needs. No attempt can cure that, so it fails the job at once.
class BadData : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

namespace detail {

// Removes the first name from a list such as "shop::SendSms, PushErp", and returns it unqualified.
inline std::string take_name(std::string_view& list) {
  std::string_view name = list.substr(0, list.find(','));
  list.remove_prefix(std::min(list.size(), name.size() + 1));
  name = name.substr(0, name.find_last_not_of(' ') + 1);
  return std::string(name.substr(name.find_last_of(": ") + 1));
}

template <class Value, class = void>
inline constexpr bool has_fields = false;
template <class Value>
inline constexpr bool has_fields<Value, std::void_t<decltype(&Value::jobdock_read)>> = true;

// One value of the data, with the way to it. Its own messages quote no value, which may be private.
class DataReader {
 public:
  // `value` is null if the field is missing.
  DataReader(const nlohmann::json* value, std::string path) : value_(value), path_(std::move(path)) {}

  template <class... Members>
  void read_fields(std::string_view names, Members&... members) const {
    expect_object();
    (member(take_name(names)).read(members), ...);
  }

  template <class Value>
  void read(std::optional<Value>& into) const {
    if (value_ != nullptr && !value_->is_null()) read(into.emplace());
  }

  template <class Value>
  void read(std::vector<Value>& into) const {
    expect(get().is_array(), "a list");
    into.clear();
    for (const nlohmann::json& element : get()) {
      Value value{};
      DataReader(&element, path_ + "[" + std::to_string(into.size()) + "]").read(value);
      into.push_back(std::move(value));
    }
  }

  template <class Value>
  void read(std::map<std::string, Value>& into) const {
    expect_object();
    into.clear();
    for (const auto& entry : get().items()) member(entry.key()).read(into[entry.key()]);
  }

  void read(nlohmann::json& into) const { into = get(); }

  void read(bool& into) const {
    expect(get().is_boolean(), "true or false");
    into = get().get<bool>();
  }

  // PHP passes an id now as a number and now as a string, so each stands for the other.
  void read(std::string& into) const {
    expect(get().is_string() || get().is_number_integer(), "a string");
    into = scalar();
  }

  template <class Value>
  void read(Value& into) const {
    if constexpr (has_fields<Value>) {
      into.jobdock_read(*this);
    } else if constexpr (std::is_integral_v<Value>) {
      read_integer(into);
    } else if constexpr (std::is_floating_point_v<Value>) {
      const nlohmann::json number =
          get().is_string() ? nlohmann::json::parse(scalar(), nullptr, false) : get();
      expect(number.is_number() && std::isfinite(number.get<Value>()), "a number");
      into = number.get<Value>();
    } else {
      read_by_from_json(into);
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    throw BadData((path_.empty() ? "the data " : "the data's field \"" + path_ + "\" ") + problem);
  }

  void expect(bool fits, const char* wanted) const {
    if (!fits) refuse(std::string("must be ") + wanted);
  }

  // PHP writes an empty object as [].
  void expect_object() const {
    expect(get().is_object() || (get().is_array() && get().empty()), "an object");
  }

  const nlohmann::json& get() const {
    if (value_ == nullptr) refuse("is missing");
    return *value_;
  }

  std::string scalar() const {
    return get().is_string() ? get().get<std::string>() : get().is_number() ? get().dump() : "";
  }

  DataReader member(const std::string& name) const {
    const auto found = get().find(name);
    return {found == get().end() ? nullptr : &*found, path_.empty() ? name : path_ + "." + name};
  }

  // nlohmann's own conversion would wrap or cut a number in silence.
  template <class Integer>
  void read_integer(Integer& into) const {
    std::string digits = scalar();
    // Past 15 digits, a float is no longer the number that was written.
    if (get().is_number_float() && digits.size() <= 17 && digits.substr(digits.size() - 2) == ".0")
      digits.resize(digits.size() - 2);
    const char* const end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, into);
    if (result.ec == std::errc() && result.ptr == end) return;
    using Limits = std::numeric_limits<Integer>;
    refuse("must be a whole number from " + std::to_string(Limits::min()) + " to " +
           std::to_string(Limits::max()));
  }

  template <class Value>
  void read_by_from_json(Value& into) const {
    const nlohmann::json& value = get();
    try {
      value.get_to(into);
    } catch (const std::exception& error) {
      refuse(std::string("does not fit: ") + error.what());
    }
  }

  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace detail

// What job.data<Value>() does, for any JSON. Throws BadData.
template <class Value>
Value read_data(const nlohmann::json& data) {
  static_assert(detail::has_fields<Value>, "list the struct's members in it with JOBDOCK_FIELDS(...)");
  Value value{};
  detail::DataReader(&data, "").read(value);
  return value;
}

}  // namespace jobdock

// In a struct, after its members: those that are read from the fields of their names.
#define JOBDOCK_FIELDS(...)                                                \
  void jobdock_read(const ::jobdock::detail::DataReader& jobdock_reader) { \
    jobdock_reader.read_fields(#__VA_ARGS__, __VA_ARGS__);                 \
  }
