#include "catalog/own_libraries.hpp"

#include "model/errors.hpp"
#include "system/line_reader.hpp"
#include "system/poller.hpp"
#include "system/process.hpp"

namespace jobdock::runner {

namespace fs = std::filesystem;

std::set<fs::path> own_libraries(const fs::path& plugin) try {
  // The loader puts this text in for $ORIGIN as it is, so the dot marks what was found that way.
  const std::string origin = plugin.parent_path() / "./";
  std::set<fs::path> libraries;
  // "libtax.so => /srv/plugins/./lib/libtax.so (0x00007f5c)"
  const auto on_line = [&, lead = " => " + origin](std::string_view line) {
    const size_t found = line.find(lead);
    if (found == std::string_view::npos) return;
    line.remove_prefix(found + lead.size());
    libraries.insert(fs::path(line.substr(0, line.rfind(" (0x"))).relative_path().lexically_normal());
  };

  DescriptorPair pipe = make_pipe();
  Process ldd({.arguments = {"ldd", origin + plugin.filename().string()},
               .directory = "/",
               .descriptors = {pipe.theirs.get(), pipe.theirs.get()}});
  pipe.theirs.reset();
  LineReader output(std::move(pipe.ours));
  const Instant deadline = Clock::now() + std::chrono::seconds(10);
  for (Poller poller; output.fd() >= 0 && Clock::now() < deadline; output.read(on_line)) {
    poller.watch(output.fd());
    poller.wake_by(deadline);
    poller.wait();
  }
  return libraries;
} catch (const std::system_error& error) {
  if (error.code() == std::errc::no_such_file_or_directory) return {};
  throw Outage(error.what());
}

}  // namespace jobdock::runner
