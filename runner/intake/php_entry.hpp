#pragma once

#include <string>
#include <string_view>

#include "config/bindings.hpp"
#include "model/json_scan.hpp"
#include "model/message.hpp"

namespace jobdock::runner {

// What think-queue or Laravel pushed for one job, as an import sees it. Both must outlive this object.
class PhpEntry {
 public:
  // Throws BadInput if no PHP worker could read the text either.
  PhpEntry(std::string_view text, const Import& import);

  // The PHP job's class, with "@method" if the producer gave one.
  const std::string& name() const { return name_; }
  // The id that the framework gave it; empty if that is not fit to be an id here.
  const std::string& id() const { return id_; }
  bool is_mapped() const { return target_ != nullptr; }

  // Its data lives as long as this object. Throws BadInput if the entry is unmapped, or needs PHP.
  // An event of think-queue has no id, since another event may have the entry's.
  Message message();

 private:
  enum class Form { string, object, listener, closure };

  std::string object_data() const;

  const Import& import_;
  JsonOutline fields_;
  JsonOutline object_;  // an object job's "data"
  Form form_ = Form::string;
  std::string name_;
  std::string id_;
  const Import::Target* target_ = nullptr;
  std::string data_;
};

}  // namespace jobdock::runner
