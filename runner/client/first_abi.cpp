// For programs that were built with the first release's client.hpp, whose SendOptions had no `at` and no
// `priority`. Each function has the symbol of a member of Client as it was then.
#include <jobdock/client.hpp>

#pragma GCC visibility push(default)

namespace jobdock::first_abi {

struct SendOptions {
  jobdock::SendOptions current() const { return {id, trace_id, delay}; }

  std::string id;
  std::string trace_id;
  std::chrono::milliseconds delay{0};
};

struct Message {
  std::string event;
  std::string job;
  std::string queue;
  std::string data;
  SendOptions options;
};

// The options are a pointer, since that is how a caller passes such a value.
Receipt emit(Client* client, std::string_view event, std::string_view data, const SendOptions* options) asm(
    "_ZN7jobdock6Client4emitESt17basic_string_viewIcSt11char_traitsIcEES4_NS_11SendOptionsE");
Receipt
enqueue(Client* client, std::string_view job, std::string_view queue, std::string_view data, const SendOptions* options) asm(
    "_ZN7jobdock6Client7enqueueESt17basic_string_viewIcSt11char_traitsIcEES4_S4_NS_11SendOptionsE");
std::vector<Receipt> send(Client* client, const std::vector<Message>& messages) asm(
    "_ZN7jobdock6Client4sendERKSt6vectorINS_7MessageESaIS2_EE");

Receipt emit(Client* client, std::string_view event, std::string_view data, const SendOptions* options) {
  return client->emit(event, data, options->current());
}

Receipt enqueue(Client* client, std::string_view job, std::string_view queue, std::string_view data,
                const SendOptions* options) {
  return client->enqueue(job, queue, data, options->current());
}

std::vector<Receipt> send(Client* client, const std::vector<Message>& messages) {
  std::vector<jobdock::Message> current;
  current.reserve(messages.size());
  for (const auto& [event, job, queue, data, options] : messages)
    current.push_back({event, job, queue, data, options.current()});
  return client->send(current);
}

}  // namespace jobdock::first_abi

#pragma GCC visibility pop
