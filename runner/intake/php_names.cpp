#include "intake/php_names.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

// "send_sms" becomes "SendSms".
std::string studly(std::string_view name) {
  std::string out;
  bool starts_word = true;
  for (const unsigned char letter : name) {
    const bool is_gap = letter == '_' || letter == '-' || letter == ' ';
    if (!is_gap) out += static_cast<char>(starts_word ? std::toupper(letter) : letter);
    starts_word = is_gap;
  }
  return out;
}

// think-queue looks for a name without a backslash under app\job. Since 3.0.7 it capitalizes its words;
// before, it took the name as it was, and "shop/Mail" for a job of the module shop.
std::vector<std::string> think_queue_classes(std::string_view name) {
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos) return {cat(R"(app\job\)", name), cat(R"(app\job\)", studly(name))};
  std::string folder(name.substr(0, slash));
  for (char& letter : folder) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return {cat(R"(app\)", folder, R"(\job\)", name.substr(slash + 1))};
}

}  // namespace

std::vector<std::string> names_of_string_job(std::string_view job, const Import::Source& source) {
  const std::string_view type = job.substr(0, job.find('@'));
  const std::string_view method = type == job ? "@fire" : job.substr(type.size());
  std::vector<std::string> types;
  if (!source.laravel && type.find('\\') == std::string_view::npos) types = think_queue_classes(type);
  types.emplace(types.begin(), type);

  std::vector<std::string> names;
  names.reserve(2 * types.size());
  for (const std::string& each : types) names.push_back(cat(each, method));
  names.insert(names.end(), types.begin(), types.end());
  return names;
}

const Import::Target* find_target(const Import& import, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const auto found = import.jobs.find(name); found != import.jobs.end()) return &found->second;
  }
  const Import::Target* best = nullptr;
  size_t longest = 0;
  for (const auto& mapping : import.jobs) {
    const std::string& pattern = mapping.first;
    if (pattern.size() <= longest || pattern.find('*') == std::string::npos) continue;
    const auto matches = [&](const std::string& name) {
      return fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
    };
    if (std::ranges::none_of(names, matches)) continue;
    best = &mapping.second;
    longest = pattern.size();
  }
  return best;
}

}  // namespace jobdock::runner
