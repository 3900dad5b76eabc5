#include "host/torn_end.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <string>

#include "model/text.hpp"
#include "system/files.hpp"

namespace jobdock::runner {
namespace {

namespace fs = std::filesystem;

// Each line of the manifest is "file NAME seq NUMBER type LETTER". Redis appends to the last of type "i".
fs::path file_in_use(const fs::path& manifest) {
  std::ifstream lines(manifest);
  fs::path last;
  for (std::string name, type, other; lines >> other >> name >> other >> other >> other >> type;) {
    if (type == "i") last = manifest.parent_path() / name;
  }
  return last;
}

// Every command ends in CRLF, so what follows the last one is part of no whole command.
uintmax_t size_up_to_last_crlf(const fs::path& file, uintmax_t size) {
  constexpr uintmax_t step = uintmax_t{64} << 10;
  const Descriptor input = open_file(file, O_RDONLY);
  for (uintmax_t end = size; end > 1;) {
    std::string bytes(std::min(step, end), '\0');
    const uintmax_t start = end - bytes.size();
    checked(static_cast<int>(pread(input.get(), bytes.data(), bytes.size(), static_cast<off_t>(start))),
            "cannot read " + file.string());
    if (const size_t found = bytes.rfind("\r\n"); found != std::string::npos) return start + found + 2;
    end = start + 1;  // a CRLF may lie across two steps
  }
  return 0;
}

}  // namespace

fs::path manifest_in(const fs::path& folder) {
  return folder / "appendonlydir/appendonly.aof.manifest";
}

// What stays may end within a command or a transaction, which Redis drops by itself.
std::optional<TornEnd> cut_torn_end(const fs::path& folder) {
  const fs::path file = file_in_use(manifest_in(folder));
  if (!fs::is_regular_file(file)) return std::nullopt;
  const uintmax_t size = fs::file_size(file);
  const uintmax_t sound = size_up_to_last_crlf(file, size);
  if (sound == size) return std::nullopt;

  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const fs::path copy = folder / cat(file.filename().string(), ".torn-", now.time_since_epoch().count());
  // Under another name until it is whole.
  const fs::path draft = folder / "torn.draft";
  if (std::error_code error; !fs::copy_file(file, draft, fs::copy_options::overwrite_existing, error)) {
    fs::remove(draft);
    throw std::system_error(error, cat("cannot copy ", file.string(), " before its torn end is cut off"));
  }
  checked(fsync(open_file(draft, O_RDONLY).get()), "cannot write " + draft.string());
  fs::rename(draft, copy);
  fs::resize_file(file, sound);
  return TornEnd{file, size - sound, copy};
}

}  // namespace jobdock::runner
