#include "intake/sources/sources.hpp"

#include <list>

#include "intake/sources/import_hints.hpp"
#include "intake/sources/php_import.hpp"
#include "model/text.hpp"
#include "system/loop.hpp"

namespace jobdock::runner {
namespace {

// Whatever the database number and the login.
bool is_same_server(const ServerAddress& one, const ServerAddress& other) {
  return one.describe() == other.describe() && one.sentinel == other.sentinel;
}

}  // namespace

// One import, with a loop for each of its keys.
class Importers::Importer {
 public:
  Importer(const Importers& owner, std::string name, Import::Source source, const ServerAddress& server)
      : name_(std::move(name)),
        source_(std::move(source)),
        server_(server),
        same_server_(is_same_server(server, owner.setup_.redis)),
        log_(owner.log_),
        producer_(owner.redis_, &log_),
        hints_(name_, source_, server, producer_, log_) {
    for (const PhpQueue& queue : PhpQueue::all_of(server, source_, owner.setup_.name_space)) {
      log_.info("importing", {{"import", name_}, {"key", queue.key()}, {"redis", server.describe()}});
      loops_.emplace_back(log_, cat("the import ", quote(name_)),
                          [this, queue](const std::stop_token& stop) { step(queue, stop); });
    }
  }

  bool reads(const Import::Source& source, const ServerAddress& server) const {
    return source == source_ && server == server_;
  }

 private:
  // The published routes decide, so that all hosts change over together, and only once the events and queues
  // that the import names are there.
  void step(const PhpQueue& queue, const std::stop_token& stop) {
    const std::shared_ptr<const Revision> revision = producer_.routes();
    const auto import = revision->routes.imports.find(name_);
    if (import == revision->routes.imports.end() || import->second.source != source_) {
      sleep_for(stop, Millis(250));
    } else if (import_batch(queue, {name_, import->second, same_server_, log_}, producer_)) {
      hints_.note_entries();
    } else {
      queue.wait(stop);
    }
  }

  const std::string name_;
  const Import::Source source_;
  const ServerAddress server_;
  const bool same_server_;
  const Log& log_;
  Producer producer_;
  ImportHints hints_;
  std::list<Loop> loops_;
};

Importers::Importers(Redis& redis, const Setup& setup, const Log& log)
    : redis_(redis), setup_(setup), log_(log) {}

Importers::~Importers() = default;

void Importers::follow(const Bindings& bindings) {
  std::erase_if(importers_,
                [&](const auto& entry) { return !bindings.routes.imports.contains(entry.first); });
  for (const auto& [name, import] : bindings.routes.imports) {
    const auto own = bindings.import_servers.find(name);
    const ServerAddress& server = own == bindings.import_servers.end() ? setup_.redis : own->second;
    std::unique_ptr<Importer>& importer = importers_[name];
    if (importer && importer->reads(import.source, server)) continue;
    importer = std::make_unique<Importer>(*this, name, import.source, server);
  }
}

}  // namespace jobdock::runner
