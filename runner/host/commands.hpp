// How a host answers the commands in its mailbox. admin/broadcast.cpp is the other end, and may be of another
// release: fields are only ever added.
#pragma once

#include <string>

#include "deploy/deployer.hpp"

namespace jobdock::runner {

struct HostAnswer {
  std::string request;  // empty if the command is unreadable
  std::string text;
};

HostAnswer run_host_command(const std::string& command, const std::string& lease, Deployer& deployer,
                            const Bindings& bindings);

}  // namespace jobdock::runner
