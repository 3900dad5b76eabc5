// Usage: producer REDIS_URL PIPE. Each line of the pipe is a list of events; once they are sent, it prints
// whether they were "routed", or left in the "inbox".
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
    const bool is_routed = !client.send(messages).at(0).listeners.empty();
    std::cout << (is_routed ? "routed" : "inbox") << std::endl;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
