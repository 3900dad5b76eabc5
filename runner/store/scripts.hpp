// The Lua scripts of store/scripts/. Each change of state in Redis is one of them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "model/embedded_file.hpp"
#include "redis/redis.hpp"

namespace jobdock::runner {

// Made by the build.
std::span<const EmbeddedFile> script_files();

struct Script : LuaScript {
  // What a full Redis does with it.
  enum class Access {
    read,     // runs; so does a replica
    produce,  // refuses it before it starts
    consume,  // runs, as that is how the backlog shrinks
  };

  // `name` is the file's, without ".lua". Before it come the prelude, the modules if it uses any, and
  // any folder of that name.
  Script(std::string_view name, Access access);
};

std::string sha1_hex(std::string_view bytes);

// Unix time by Redis's clock, on which all hosts agree.
int64_t read_clock_ms(Redis& redis);

}  // namespace jobdock::runner
