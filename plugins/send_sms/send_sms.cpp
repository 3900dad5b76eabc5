// SendSms {"order_id"} tells the customer that an order is paid, and only then sets its notify_status.

#include <jobdock/http.hpp>

#include "shop/order_job.hpp"

namespace shop {
namespace {

// The order's placeholders, and {text} for the message itself.
jobdock::Placeholders with_text(jobdock::Placeholders fields, std::string text = "") {
  fields["text"] = std::move(text);
  return fields;
}

// The request's body, as the settings "body" and "format" describe it. Placeholders are filled before
// the body is encoded, so a value cannot break out of its string.
class Body {
 public:
  Body(const jobdock::Settings& settings, const jobdock::Placeholders& known)
      : shape_(settings.object("body", {{"to", "{phone}"}, {"text", "{text}"}})) {
    const std::string format = settings.text("format", "json");
    if (format != "json" && format != "form")
      throw jobdock::BadSetting("format", R"(must be "json" or "form")");
    form_ = format == "form";
    if (form_) settings.texts("body");  // a form holds only strings

    const nlohmann::json leaves = shape_.flatten();
    for (const auto& leaf : leaves.items()) {
      if (leaf.value().is_string()) {
        strings_.emplace_back(leaf.key(), jobdock::Template("body", leaf.value().get<std::string>(), known));
        fixed_text_ += strings_.back().second.fixed_text() + " ";
      } else if (leaf.value().is_number()) {
        fixed_text_ += leaf.value().dump() + " ";
      }
    }
  }

  // Its values without their placeholders. Some gateways want their key among them.
  const std::string& fixed_text() const { return fixed_text_; }

  jobdock::Outcome post(jobdock::http::Service& gateway, const jobdock::Job& job,
                        const jobdock::Placeholders& fields) const {
    nlohmann::json filled = shape_;
    for (const auto& [place, text] : strings_) filled[place] = text.fill(fields);
    if (!form_) return gateway.post(job, filled, fields);

    std::string form;
    for (const auto& field : filled.items()) {
      if (!form.empty()) form += "&";
      form += jobdock::http::escape_for_url(field.key()) + "=" +
              jobdock::http::escape_for_url(field.value().get<std::string>());
    }
    return gateway.deliver(
        job, {.headers = {{"Content-Type", "application/x-www-form-urlencoded"}}, .body = form}, fields);
  }

 private:
  nlohmann::json shape_;
  bool form_ = false;
  std::vector<std::pair<nlohmann::json::json_pointer, jobdock::Template>> strings_;
  std::string fixed_text_;
};

}  // namespace

class SendSms {
 public:
  static constexpr bool supports_shadow = true;

  explicit SendSms(const jobdock::Context& context)
      : SendSms(jobdock::Settings(context.settings(), {"database", "url", "headers", "timeout", "ca_file",
                                                       "template", "body", "format"})) {}

  jobdock::Outcome run(jobdock::Job& job) {
    return with_paid_order(job, database_, [&](const Order& order) {
      // Beside a shadow runs the code that it is to replace, which may have been first.
      if (order.notified && !job.shadow()) return jobdock::done({{"sent", false}});
      if (order.phone.empty())
        return jobdock::discard("user " + std::to_string(order.user_id) + " has no phone");

      jobdock::Placeholders fields = placeholders_of(order, job.trace_id());
      fields = with_text(fields, text_.fill(fields));
      // Not the body, which may hold the gateway's key.
      if (job.shadow())
        return jobdock::done({{"sent", false}, {"to", order.phone}, {"text", fields.at("text")}});
      jobdock::Outcome outcome = job.timed("gateway", [&] { return body_.post(gateway_, job, fields); });
      if (outcome.kind != JOBDOCK_DONE) return outcome;

      job.count("sent");
      // A crash just here repeats the request, with the same Idempotency-Key. The other order would lose it.
      mark_notified(database_, order.id);
      return jobdock::done({{"sent", true}});
    });
  }

 private:
  explicit SendSms(const jobdock::Settings& settings)
      : database_(settings.text("database")),
        gateway_("the SMS gateway", settings, with_text(placeholders_of())),
        text_("template", settings.text("template"), placeholders_of()),
        body_(settings, with_text(placeholders_of())) {
    gateway_.keep_secret(body_.fixed_text());
  }

  Database database_;
  jobdock::http::Service gateway_;
  jobdock::Template text_;
  Body body_;
};

}  // namespace shop

JOBDOCK_PLUGIN("1.0.0", shop::SendSms)
