#include "support/assertions.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "support/sanitizers.hpp"

namespace jobdock::test {
namespace {

// Every test program links this file.
const struct FailOnSanitizerReports {
  FailOnSanitizerReports() {
    on_sanitizer_report = [](const std::string& report) { ADD_FAILURE() << report; };
  }
} fail_on_sanitizer_reports;

}  // namespace

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

AssertionResult mentions(const std::string& text, const Words& words) {
  for (const std::string& word : words) {
    if (strcasestr(text.c_str(), word.c_str()) == nullptr) {
      return AssertionFailure() << "no \"" << word << "\" in: " << text;
    }
  }
  return AssertionSuccess() << text;
}

AssertionResult has_fields(const nlohmann::json& object, const nlohmann::json& fields) {
  for (const auto& field : fields.items()) {
    if (!object.contains(field.key()) || object.at(field.key()) != field.value()) {
      return AssertionFailure() << field.key() << " is not " << field.value() << " in " << object;
    }
  }
  return AssertionSuccess();
}

AssertionResult exits(const Exit& exit, int code, const Words& words) {
  if (exit.code != code) return AssertionFailure() << "expected exit code " << code << ", got " << exit;
  return mentions(exit.out + exit.err, words);
}

AssertionResult is_problem(const HttpReply& reply, int status, const Words& words) {
  if (reply.status != status) return AssertionFailure() << "expected HTTP " << status << ", got " << reply;
  const auto type = reply.headers.find("content-type");
  if (type == reply.headers.end() || !type->second.starts_with("application/problem+json") ||
      !has_fields(reply.json(), {{"status", status}}) || !reply.json().contains("title")) {
    return AssertionFailure() << "no problem JSON: " << reply;
  }
  return mentions(reply.body, words);
}

}  // namespace jobdock::test
