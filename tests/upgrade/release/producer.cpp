// Usage: producer REDIS_URL PIPE. Each line of the pipe is a list of events; it prints a line once they are
// sent.
#include <fstream>
#include <iostream>
#include <jobdock/client.hpp>
#include <nlohmann/json.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  jobdock::Client client(arguments.at(1));
  std::ifstream pipe(arguments.at(2));
  for (std::string line; std::getline(pipe, line);) {
    std::vector<jobdock::Message> messages;
    for (const nlohmann::json& event : nlohmann::json::parse(line)) {
      messages.push_back(
          {.event = event.at("event"), .data = event.at("data").dump(), .options = {.id = event.at("id")}});
    }
    for (const jobdock::Receipt& receipt : client.send(messages)) {
      if (receipt.listeners.empty()) throw std::runtime_error("it could not route event " + receipt.id);
    }
    std::cout << "sent" << std::endl;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
