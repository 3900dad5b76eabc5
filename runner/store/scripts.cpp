#include "store/scripts.hpp"

#include <Poco/SHA1Engine.h>

#include <stdexcept>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

std::string_view content_of(std::string_view name) {
  for (const EmbeddedFile& file : script_files()) {
    if (file.path == cat(name, ".lua")) return file.content;
  }
  throw std::logic_error(cat("there is no script ", name));
}

// The files of the folder that has the script's name.
std::string parts_of(std::string_view name) {
  std::string parts;
  for (const EmbeddedFile& file : script_files()) {
    if (file.path.starts_with(cat(name, "/"))) parts += file.content;
  }
  return parts;
}

// The definition of the prelude's make_module. One function for all costs each call least.
std::string modules() {
  constexpr std::string_view folder = "modules/";
  std::string source = "function make_module(name)\n";
  for (const EmbeddedFile& file : script_files()) {
    if (!file.path.starts_with(folder)) continue;
    const std::string_view name = file.path.substr(folder.size(), file.path.rfind('.') - folder.size());
    source += cat("if name == '", name, "' then\n", file.content, "end\n");
  }
  return source + "end\n";
}

std::string_view first_line(Script::Access access) {
  if (access == Script::Access::read) return "#!lua flags=no-writes\n";
  return access == Script::Access::consume ? "#!lua flags=allow-oom\n" : "#!lua\n";
}

}  // namespace

Script::Script(std::string_view name, Access access) {
  std::string body = cat(parts_of(name), content_of(name));
  if (body.find("use('") != std::string::npos)
    body = cat(modules(), "return finish((function()\n", body, "end)())\n");
  source = cat(first_line(access), content_of("prelude"), body);
  sha1 = sha1_hex(source);
}

int64_t read_clock_ms(Redis& redis) {
  static const Script script("read_clock", Script::Access::read);
  return redis.run(script).integer;
}

std::string sha1_hex(std::string_view bytes) {
  Poco::SHA1Engine engine;
  engine.update(bytes.data(), bytes.size());
  return Poco::DigestEngine::digestToHex(engine.digest());
}

}  // namespace jobdock::runner
