#include "cli/new_plugin.hpp"

#include <Poco/Ascii.h>
#include <Poco/String.h>
#include <Poco/StringTokenizer.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "model/errors.hpp"
#include "model/names.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

namespace fs = std::filesystem;

bool is_separator(char letter) {
  return letter == '_' || letter == '-';
}

void check_plugin_name(const std::string& name) {
  constexpr size_t max_length = 64;
  const auto fits = [](char letter) { return Poco::Ascii::isAlphaNumeric(letter) || is_separator(letter); };
  if (name.size() > max_length || !Poco::Ascii::isAlpha(name.front()) || !std::ranges::all_of(name, fits)) {
    throw BadInput(cat(quote(name), " cannot name a C++ class; start with a letter, and use up to ",
                       max_length, " ASCII letters, digits, _ and -, as in send_mail"));
  }
  for (const std::string_view reserved : {"all", "clean", "help", "install", "package", "test"}) {
    if (name == reserved) throw BadInput(cat("CMake reserves the name ", quote(name), "; choose another"));
  }
}

// send_mail becomes SendMail.
std::string job_name(const std::string& name) {
  std::string job;
  bool starts_word = true;
  for (const char letter : name) {
    if (!is_separator(letter)) job += starts_word ? static_cast<char>(Poco::Ascii::toUpper(letter)) : letter;
    starts_word = is_separator(letter);
  }
  return job;
}

struct Variant {
  std::string folder = "with/nothing/";  // of sdk/template
  std::string libraries = "jobdock::sdk";
  std::string packages;
  std::string data = R"({"name": "Ada"})";
  std::string settings;  // an option of `plugin try`
};

Variant variant_for(const std::string& with) {
  Names wanted;
  for (const std::string& name : Poco::StringTokenizer(with, ",", Poco::StringTokenizer::TOK_TRIM)) {
    if (name != "sql" && name != "http")
      throw BadInput("--with: " + unknown_name("library", name, {"sql", "http"}));
    wanted.insert(name);
  }
  if (wanted.empty()) return {};

  std::vector<std::string> names;
  std::vector<std::string> settings;
  for (const auto& [name, setting] : {std::pair{"sql", R"("database": "sqlite:shop.db")"},
                                      std::pair{"http", R"("url": "http://127.0.0.1:8080/orders")"}}) {
    if (!wanted.contains(name)) continue;
    names.emplace_back(name);
    settings.emplace_back(setting);
  }
  return {cat("with/", join(names, "_"), "/"), "jobdock::" + join(names, " jobdock::"), " libpoco-dev",
          R"({"order_id": 7})", cat(" --settings '{", join(settings, ", "), "}'")};
}

}  // namespace

NewPlugin write_new_plugin(const std::string& name, const std::string& with) {
  check_plugin_name(name);
  const Variant variant = variant_for(with);
  if (fs::exists(name) && !(fs::is_directory(name) && fs::is_empty(name))) {
    throw Refused(cat("./", name, " exists already; choose another name, or move it away"));
  }
  NewPlugin plugin{job_name(name), cat("'", variant.data, "'", variant.settings)};
  const ByName<std::string> values{{"@name@", name},
                                   {"@Name@", plugin.job},
                                   {"@libraries@", variant.libraries},
                                   {"@packages@", variant.packages},
                                   {"@data@", variant.data},
                                   {"@try@", plugin.try_arguments}};
  const auto fill = [&](std::string_view text) {
    std::string filled(text);
    for (const auto& [placeholder, value] : values) Poco::replaceInPlace(filled, placeholder, value);
    return filled;
  };
  for (const EmbeddedFile& file : template_files()) {
    const std::string_view folder =
        file.path.starts_with("with/") ? std::string_view(variant.folder) : "common/";
    if (!file.path.starts_with(folder)) continue;
    const fs::path path = fs::path(name) / fill(file.path.substr(folder.size()));
    fs::create_directories(path.parent_path());
    if (!(std::ofstream(path) << fill(file.content) << std::flush)) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
    }
    plugin.files.push_back(path);
  }
  return plugin;
}

}  // namespace jobdock::runner
