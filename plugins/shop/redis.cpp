#include "shop/redis.hpp"

#include <Poco/Exception.h>
#include <Poco/URI.h>
#include <hiredis/hiredis.h>

#include <jobdock/settings.hpp>

namespace shop {
namespace {

std::string percent_decoded(const std::string& encoded) {
  std::string text;
  Poco::URI::decode(encoded, text);
  return text;
}

// `login` is "user:password", ":password" or "password".
Redis::Strings auth_command(const std::string& login) {
  const size_t colon = login.find(':');
  const std::string password = percent_decoded(colon == std::string::npos ? login : login.substr(colon + 1));
  if (colon == std::string::npos || colon == 0) return {"AUTH", password};
  return {"AUTH", percent_decoded(login.substr(0, colon)), password};
}

}  // namespace

Redis::Redis(const std::string& url) try {
  if (url.starts_with("unix:") && url != "unix:") {
    host_ = url.substr(url.find(':') + 1);
    return;
  }
  const Poco::URI uri(url);
  const std::string number = uri.getPath().empty() ? "" : uri.getPath().substr(1);
  if (uri.getScheme() != "redis" || uri.getHost().empty() || url.find_first_of("?#") != std::string::npos ||
      number.find_first_not_of("0123456789") != std::string::npos) {
    throw Poco::SyntaxException();
  }
  host_ = uri.getHost();
  port_ = uri.getSpecifiedPort() != 0 ? uri.getSpecifiedPort() : 6379;
  if (!uri.getUserInfo().empty()) login_.push_back(auth_command(uri.getUserInfo()));
  if (!number.empty()) login_.push_back({"SELECT", number});
} catch (const Poco::Exception&) {
  throw jobdock::BadSetting("redis", "must be redis://[user:password@]host[:port][/number] or unix:PATH");
}

Redis::Strings Redis::run(const std::string& script, const Strings& keys, const Strings& arguments) {
  Strings command{"EVAL", script, std::to_string(keys.size())};
  command.insert(command.end(), keys.begin(), keys.end());
  command.insert(command.end(), arguments.begin(), arguments.end());

  const std::scoped_lock lock(mutex_);
  try {
    if (connection_) return call(command);
  } catch (const RedisDown&) {
    // Servers close idle connections.
  }
  connect();
  return call(command);
}

void Redis::connect() {
  constexpr timeval timeout{.tv_sec = 5};
  connection_.reset(port_ == 0 ? redisConnectUnixWithTimeout(host_.c_str(), timeout)
                               : redisConnectWithTimeout(host_.c_str(), port_, timeout),
                    redisFree);
  if (!connection_) throw std::bad_alloc();
  if (connection_->err == 0) redisSetTimeout(connection_.get(), timeout);
  for (const Strings& command : login_) call(command);
}

// A connection that has failed fails every later call too.
Redis::Strings Redis::call(const Strings& words) {
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  const std::unique_ptr<redisReply, void (*)(void*)> reply(
      static_cast<redisReply*>(
          redisCommandArgv(connection_.get(), static_cast<int>(words.size()), starts.data(), sizes.data())),
      freeReplyObject);
  if (!reply) throw RedisDown(std::string("cannot reach the shop's Redis: ") + connection_->errstr);
  if (reply->type == REDIS_REPLY_ERROR) {
    // After a failover, only a new connection reaches the primary.
    connection_.reset();
    throw std::runtime_error(std::string("Redis answered: ") + reply->str);
  }

  Strings strings;
  for (size_t at = 0; at < reply->elements; ++at)
    strings.emplace_back(std::string_view(reply->element[at]->str, reply->element[at]->len));
  return strings;
}

}  // namespace shop
