#include "http/exchange.hpp"

#include <Poco/Net/HTTPResponse.h>

#include <sstream>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

using Poco::Net::HTTPResponse;

// A list that outgrows this goes out in parts, since it may be of any length.
constexpr size_t answer_part_bytes = size_t{1} << 20;

std::string head_of(int status, const NamedTexts& headers, bool keep_alive) {
  HTTPResponse response(HTTPResponse::HTTP_1_1, static_cast<HTTPResponse::HTTPStatus>(status));
  response.setDate(Poco::Timestamp());
  response.setKeepAlive(keep_alive);
  response.set("Cache-Control", "no-store");
  response.set("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : headers) response.set(name, value);
  std::ostringstream text;
  // Or else a failed allocation would cut the head short in silence.
  text.exceptions(std::ios::badbit);
  response.write(text);
  return std::move(text).str();
}

}  // namespace

void Exchange::write(std::string_view text) {
  if (written_.size() >= answer_part_bytes && request().method == "GET") {
    // Its length is unknown, so the end of the connection is its end.
    send_part_(begun_ ? written_ : head_of(200, headers_, false) + written_);
    begun_ = true;
    written_.clear();
  }
  // Of the answer to a HEAD only the length counts.
  if (request().method == "HEAD" && !text.empty()) {
    unsent_bytes_ += std::exchange(written_, {}).size();
  }
  written_ += text;
}

void Exchange::finish(int status) {
  if (!written_.ends_with('\n')) written_ += '\n';
  if (begun_) {
    answer_.bytes = std::move(written_);
  } else {
    conclude(status, headers_);
  }
}

void Exchange::refuse(const Problem& problem) {
  if (begun_) return;
  JsonObject body = problem.members;
  body.text("title", HTTPResponse::getReasonForStatus(static_cast<HTTPResponse::HTTPStatus>(problem.status)));
  body.number("status", problem.status).text("detail", problem.what());
  written_ = body.take() + '\n';
  unsent_bytes_ = 0;

  NamedTexts headers = problem.headers;
  headers.emplace_back("Content-Type", "application/problem+json");
  conclude(problem.status, std::move(headers));
}

void Exchange::conclude(int status, NamedTexts headers) {
  headers.emplace_back("Content-Length", cat(unsent_bytes_ + written_.size()));
  answer_ = {head_of(status, headers, whole_.keep_alive), whole_.keep_alive};
  if (request().method != "HEAD") answer_.bytes += written_;
}

}  // namespace jobdock::runner
