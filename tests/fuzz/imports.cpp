// The libFuzzer target of scripts/fuzz: any bytes become valid data, or are refused as BadInput.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "intake/php/entry.hpp"
#include "intake/php/json.hpp"
#include "model/errors.hpp"

namespace jobdock::runner {
namespace {

// No serialized value starts with a brace, so those inputs try the entry around it.
std::string data_of(std::string_view text) {
  static const Import import{.source = {.laravel = true}, .jobs = {{"A", {.event = "Event"}}}};
  if (!text.starts_with('{')) return php_to_json(unserialize(text));
  PhpEntry entry(text, import);
  return std::string(entry.message().data);
}

bool is_handled(std::string_view text) try {
  const std::string data = data_of(text);
  return data.size() <= max_data_bytes && is_json(data);
} catch (const BadInput& refusal) {
  // Only its depth may make the writer refuse its own JSON.
  const std::string_view reason = refusal.what();
  return !reason.starts_with("its data is not valid JSON") ||
         reason.find("too deep") != std::string_view::npos;
}

}  // namespace
}  // namespace jobdock::runner

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  if (!jobdock::runner::is_handled({reinterpret_cast<const char*>(bytes), size})) std::abort();
  return 0;
}
