#include "http/request_reader.hpp"

#include <Poco/Exception.h>
#include <Poco/Net/HTTPRequest.h>
#include <Poco/String.h>
#include <Poco/StringTokenizer.h>
#include <Poco/URI.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "http/problem.hpp"
#include "model/text.hpp"

namespace jobdock::runner {
namespace {

using Poco::Net::HTTPRequest;

constexpr size_t max_head_bytes = size_t{32} << 10;
constexpr size_t max_body_bytes = size_t{16} << 20;
constexpr size_t not_found = std::string_view::npos;

Problem not_http(std::string_view reason) {
  return {400, cat("the request is not valid HTTP: ", reason)};
}

void check_head_size(size_t bytes) {
  if (bytes > max_head_bytes)
    throw Problem(431, "the URL and the headers are larger than the limit of 32 KiB");
}

uint64_t parse_length(std::string_view text, int base) {
  uint64_t length = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), length, base);
  if (error != std::errc() || end != text.end()) throw not_http(quote(text) + " is no length");
  return length;
}

// Splits before it decodes, which Poco::URI does the other way round.
void read_target(const std::string& target, Request& request) {
  const size_t mark = std::min(target.find('?'), target.size());
  // A proxy may send the whole URL.
  const std::string_view scheme = "http://";
  const size_t start = target.starts_with(scheme) ? std::min(target.find('/', scheme.size()), mark) : 0;
  for (const std::string& segment : Poco::StringTokenizer(target.substr(start, mark - start), "/",
                                                          Poco::StringTokenizer::TOK_IGNORE_EMPTY)) {
    Poco::URI::decode(segment, request.path.emplace_back());
  }
  Poco::URI query;
  query.setRawQuery(target.substr(std::min(mark + 1, target.size())));
  request.query = query.getQueryParameters();
}

// Takes what comes before `mark` from the front of `text`, and the marks too.
std::string take_until(char mark, std::string_view& text) {
  const size_t end = std::min(text.find(mark), text.size());
  std::string part(text.substr(0, end));
  text.remove_prefix(std::min(text.find_first_not_of(mark, end), text.size()));
  return part;
}

// Only the first of each that the host reads is kept, since adding one costs a pass over all the others.
void add_header(const std::string& name, const std::string& value, HTTPRequest& head) {
  constexpr std::array wanted{"Authorization", "Connection", "Content-Encoding", "Content-Length",   "Expect",
                              "Host",          "Origin",     "Sec-Fetch-Site",   "Transfer-Encoding"};
  const auto is = [&](const char* other) { return Poco::icompare(name, other) == 0; };
  if (name.find_first_of(" \t") != not_found) throw not_http("a header's name has a space in it");
  if ((is("Content-Length") || is("Transfer-Encoding")) &&
      (head.hasContentLength() || head.has("Transfer-Encoding"))) {
    throw not_http("it must have one Content-Length or one Transfer-Encoding at most");
  }
  if (std::ranges::any_of(wanted, is) && !head.has(name)) head.add(name, value);
}

// Poco's own reading has fixed limits that are lower than max_head_bytes, such as 8 KiB for a header.
void split_head(std::string_view text, HTTPRequest& head) {
  const std::string first_line = Poco::trim(take_until('\n', text));
  std::string_view words = first_line;
  head.setMethod(take_until(' ', words));
  head.setURI(take_until(' ', words));
  head.setVersion(std::string(words));
  while (!text.empty() && text != "\r\n") {
    std::string line = take_until('\n', text);
    while (text.starts_with(' ') || text.starts_with('\t')) line += take_until('\n', text);
    std::erase(line, '\r');
    const size_t colon = line.find(':');
    if (colon != not_found) add_header(line.substr(0, colon), Poco::trim(line.substr(colon + 1)), head);
  }
}

Request parse_head(std::string_view text, HTTPRequest& head) {
  try {
    split_head(text, head);
    const std::string& version = head.getVersion();
    if (!version.starts_with("HTTP/1.") || version.size() != HTTPRequest::HTTP_1_1.size())
      throw not_http("its version is not 1.0 or 1.1");
    const auto header = [&](const std::string& name) { return head.has(name) ? head.get(name) : ""; };
    Request request{.method = head.getMethod(),
                    .authorization = header("Authorization"),
                    .host = header("Host"),
                    .origin = header("Origin"),
                    .fetch_site = header("Sec-Fetch-Site")};
    read_target(head.getURI(), request);
    return request;
  } catch (const Poco::SyntaxException& error) {
    throw Problem(400, "the request's URL is malformed: " + error.message());
  } catch (const Poco::Exception& error) {
    throw not_http(error.message());
  }
}

// If a proxy and the host could disagree on where a body ends, its rest would pass for another request.
void check_framing(std::string_view text, const HTTPRequest& head) {
  const auto is_stray = [](char first, char second) { return first == '\r' && second != '\n'; };
  if (std::ranges::adjacent_find(text, is_stray) != text.end())
    throw not_http("it has a stray carriage return");
  if (head.has("Transfer-Encoding") && !head.getChunkedTransferEncoding()) {
    throw not_http(R"(its Transfer-Encoding is not "chunked")");
  }
}

bool keeps_alive(const HTTPRequest& head) {
  const std::string wish = head.has("Connection") ? Poco::toLower(head.get("Connection")) : "";
  if (wish.find("close") != not_found) return false;
  return head.getVersion() == HTTPRequest::HTTP_1_1 || wish.find("keep-alive") != not_found;
}

}  // namespace

std::optional<WholeRequest> RequestReader::next(const BodyFilter& wants_body) {
  std::string_view input = input_;
  while (part_ != Part::end && read_part(input, wants_body)) searched_ = 0;
  // A new string, so that an idle connection keeps no memory.
  if (input.size() != input_.size()) std::string(input).swap(input_);
  if (part_ != Part::end) return std::nullopt;
  part_ = Part::head;
  head_bytes_ = trailer_bytes_ = 0;
  invite_ = false;
  return std::exchange(whole_, {});
}

bool RequestReader::read_part(std::string_view& input, const BodyFilter& wants_body) {
  if (part_ == Part::head) return read_head(input, wants_body);
  return part_ == Part::body || part_ == Part::chunk ? read_data(input) : read_chunk_line(input);
}

bool RequestReader::read_head(std::string_view& input, const BodyFilter& wants_body) {
  // Some clients send a line end after a body.
  input.remove_prefix(std::min(input.find_first_not_of("\r\n"), input.size()));
  size_t end = input.find('\n', searched_);
  while (end != not_found && !input.substr(0, end).ends_with('\n') &&
         !input.substr(0, end).ends_with("\n\r")) {
    end = input.find('\n', end + 1);
  }
  searched_ = std::min(end, input.size());
  check_head_size(searched_ + 1);
  if (end == not_found) return false;

  HTTPRequest head;
  head_bytes_ = end + 1;
  whole_.request = parse_head(input.substr(0, head_bytes_), head);
  check_framing(input.substr(0, head_bytes_), head);
  input.remove_prefix(head_bytes_);

  const bool chunked = head.getChunkedTransferEncoding();
  const uint64_t length = head.hasContentLength() ? parse_length(head.get("Content-Length"), 10) : 0;
  const bool has_body = chunked || length > 0;
  part_ = Part::end;
  if (has_body && !wants_body(whole_.request)) return true;
  whole_.keep_alive = keeps_alive(head);
  if (!has_body) return true;

  expect_data(length);
  if (head.has("Content-Encoding") && head.get("Content-Encoding") != "identity") {
    throw Problem(415, "the body is compressed; send it as plain JSON", {{"Accept-Encoding", "identity"}});
  }
  invite_ = head.getExpectContinue() && head.getVersion() == HTTPRequest::HTTP_1_1;
  part_ = chunked ? Part::chunk_size : Part::body;
  return true;
}

bool RequestReader::read_data(std::string_view& input) {
  const std::string_view data = input.substr(0, expected_);
  whole_.body += data;
  input.remove_prefix(data.size());
  expected_ -= data.size();
  if (expected_ > 0) return false;
  part_ = part_ == Part::body ? Part::end : Part::chunk_end;
  return true;
}

// Poco reads chunks only from a socket, and blocks.
bool RequestReader::read_chunk_line(std::string_view& input) {
  const size_t end = input.find('\n', searched_);
  searched_ = std::min(end, input.size());
  check_head_size(part_ == Part::trailers ? trailer_bytes_ + searched_ : searched_);
  if (end == not_found) return false;
  std::string_view line = input.substr(0, end);
  input.remove_prefix(end + 1);
  if (!line.ends_with('\r')) throw not_http("a line of its chunks does not end in CRLF");
  line.remove_suffix(1);

  if (part_ == Part::chunk_size) {
    expect_data(parse_length(line.substr(0, line.find_first_of("; \t")), 16));
    part_ = expected_ > 0 ? Part::chunk : Part::trailers;
  } else if (part_ == Part::chunk_end) {
    if (!line.empty()) throw not_http("a chunk is longer than it says");
    part_ = Part::chunk_size;
  } else {
    trailer_bytes_ += end + 1;
    if (line.empty()) part_ = Part::end;
  }
  return true;
}

void RequestReader::expect_data(uint64_t bytes) {
  if (bytes > max_body_bytes - whole_.body.size()) {
    throw Problem(413, "the body is larger than the limit of 16 MiB; send the messages in several requests");
  }
  expected_ = bytes;
}

}  // namespace jobdock::runner
