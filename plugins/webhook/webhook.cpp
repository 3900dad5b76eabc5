// Webhook posts any job to a URL, signed, and makes an outcome of the reply. A handler can thus stay in
// another language, and still get retries, limits and failed rows. docs/guides/webhook.md is the receiver's
// contract.
#include <algorithm>
#include <chrono>
#include <ctime>
#include <jobdock/plugin.hpp>
#include <map>
#include <optional>
#include <string>

#include "shop/service.hpp"
#include "webhook/signer.hpp"

namespace webhook {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

constexpr size_t max_result_bytes = size_t{64} << 10;
constexpr std::chrono::seconds outage_pause = 5s;

// All that the receiver learns is in the body, since only that is signed. The data keeps its bytes.
std::string envelope(const jobdock::Job& job) {
  const nlohmann::ordered_json head{{"id", job.id()},
                                    {"event", job.event()},
                                    {"event_id", job.event_id()},
                                    {"listener", job.listener()},
                                    {"attempt", job.attempt()},
                                    {"error", job.error()},
                                    {"idempotency_key", job.idempotency_key()},
                                    {"trace_id", job.trace_id()}};
  std::string body = head.dump(-1, ' ', false, json::error_handler_t::replace);
  body.pop_back();
  return body.append(R"(,"data":)").append(job.raw()).append("}");
}

shop::Fields placeholders(const std::string& event = "", const std::string& listener = "") {
  return {{"event", event}, {"listener", listener}};
}

// One URL, with its secret.
class Receiver {
 public:
  explicit Receiver(const json& settings)
      : Receiver(shop::Settings(settings, {"url", "secret", "headers", "timeout", "ca_file", "listeners"})) {}

  jobdock::Outcome post(const jobdock::Job& job) {
    try {
      return judge(service_.send(job, placeholders(job.event(), job.listener()), signed_request(job)));
    } catch (const shop::NotConnected& error) {
      return jobdock::postpone(service_.describe(error), outage_pause);
    } catch (const shop::NoReply& error) {
      return jobdock::retry(service_.describe(error));
    }
  }

 private:
  explicit Receiver(const shop::Settings& settings)
      : service_("the receiver", settings, placeholders()), signer_(settings.text("secret")) {
    service_.keep_secret(settings.text("secret"));
  }

  shop::HttpRequest signed_request(const jobdock::Job& job) const {
    const std::string id = shop::escape_for_header(job.id());
    const std::string timestamp = std::to_string(std::time(nullptr));
    std::string body = envelope(job);
    const std::string signature = signer_.sign(id, timestamp, body);
    return {.headers = {{"Content-Type", "application/json"},
                        // Or Laravel and ThinkPHP answer an error with a page, or a redirect.
                        {"Accept", "application/json"},
                        {"webhook-id", id},
                        {"webhook-timestamp", timestamp},
                        {"webhook-signature", signature}},
            .body = std::move(body),
            .max_reply_bytes = max_result_bytes + 1};
  }

  jobdock::Outcome judge(const shop::HttpReply& reply) const {
    const int status = reply.status;
    const bool has_result = reply.body.size() <= max_result_bytes && json::accept(reply.body);
    if (status / 100 == 2) return {JOBDOCK_DONE, has_result ? reply.body : ""};

    const std::string reason = service_.describe(reply);
    if (status == 410) return jobdock::discard(reason);
    if (status == 429 || status == 503) {
      // No attempt is charged, so only the pause keeps the job from spinning.
      return jobdock::postpone(reason, std::max(reply.retry_after.value_or(outage_pause), 1s));
    }
    if (status != 408 && status != 409 && status < 500) return jobdock::fail(reason);
    return reply.retry_after ? jobdock::retry(reason, *reply.retry_after) : jobdock::retry(reason);
  }

  shop::Service service_;
  Signer signer_;
};

}  // namespace

class Webhook {
 public:
  // The plugin may be installed and unused, so it loads with no settings at all.
  explicit Webhook(const jobdock::Context& context) {
    const json& shared = context.settings();
    const json listeners = shared.value("listeners", json::object());
    if (!listeners.is_object()) throw shop::BadSetting("listeners", "must be an object");
    if (shared.contains("url") || (listeners.empty() && !shared.empty())) fallback_.emplace(shared);
    for (const auto& listener : listeners.items()) add_receiver(listener.key(), listener.value(), shared);
  }

  jobdock::Outcome run(jobdock::Job& job) {
    if (const auto own = by_listener_.find(job.listener()); own != by_listener_.end())
      return own->second.post(job);
    if (fallback_) return fallback_->post(job);
    return jobdock::fail(R"(Webhook has no URL for this job; add "url" and "secret" to its "settings")");
  }

 private:
  void add_receiver(const std::string& listener, const json& own, json settings) {
    const std::string key = "listeners." + listener;
    if (!own.is_object() || own.contains("listeners")) {
      throw shop::BadSetting(key, R"(must be an object, such as {"url": "https://..."})");
    }
    settings.update(own);
    try {
      by_listener_.try_emplace(listener, settings);
    } catch (const shop::BadSetting& error) {
      throw shop::BadSetting(key, std::string("is wrong: ") + error.what());
    }
  }

  std::optional<Receiver> fallback_;
  std::map<std::string, Receiver> by_listener_;
};

}  // namespace webhook

JOBDOCK_PLUGIN("1.0.0", webhook::Webhook)
