// How the bytes of a connection become requests.
#include "http/request_reader.hpp"

#include <sstream>

#include "http/problem.hpp"
#include "property.hpp"

namespace jobdock::runner {
namespace {

const RequestReader::BodyFilter read_bodies = [](const Request&) { return true; };

const std::string post = "POST /v1/events HTTP/1.1\r\n";
const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";

WholeRequest read_one(const std::string& bytes, const RequestReader::BodyFilter& screen = read_bodies) {
  RequestReader reader;
  reader.add(bytes);
  return reader.next(screen).value();
}

int refusal_status(const std::string& bytes) {
  try {
    return read_one(bytes), 0;
  } catch (const Problem& problem) {
    return problem.status;
  }
}

std::string in_chunks(std::string_view body) {
  std::ostringstream text;
  while (!body.empty()) {
    const std::string_view chunk = body.substr(0, any_number(1, 40));
    text << std::hex << chunk.size() << any_of({"", ";a=b"}) << "\r\n" << chunk << "\r\n";
    body.remove_prefix(chunk.size());
  }
  return text.str() + "0\r\n" + any_of({"", "Sum: 1\r\n"}) + "\r\n";
}

RC_GTEST_PROP(RequestReaderProperty, RequestsAreTheSameHoweverTheirBytesAreSplit, ()) {
  std::vector<std::string> bodies(any_number(1, 4));
  std::string stream;
  for (std::string& body : bodies) {
    body = any_bytes() + any_of({"", "\r\n\r\n", "GET / HTTP/1.1\r\n\r\n"});
    const std::string sized = post + "content-length: " + std::to_string(body.size());
    stream += any_of({sized + "\r\n\r\n" + body, sized + "\n\n" + body, chunked + in_chunks(body)});
    stream += any_of({"", "\r\n"});
  }

  RequestReader reader;
  std::vector<std::string> read;
  const int64_t longest = any_number(1, 50);
  for (size_t at = 0; at < stream.size();) {
    const std::string piece = stream.substr(at, any_number(1, longest));
    at += piece.size();
    reader.add(piece);
    while (std::optional<WholeRequest> arrival = reader.next(read_bodies)) read.push_back(arrival->body);
  }

  RC_ASSERT(read == bodies);
  RC_ASSERT(reader.bytes_held() == 0U);
}

TEST(RequestReader, ReadsAnEmptyChunkedBodyByteByByte) {
  RequestReader reader;
  int requests = 0;
  for (const char byte : chunked + "0\r\n\r\n") {
    reader.add({&byte, 1});
    requests += reader.next(read_bodies) ? 1 : 0;
  }

  EXPECT_EQ(requests, 1);
}

TEST(RequestReader, RefusesARequestWhoseEndIsInDoubt) {
  for (const std::string headers :
       {"Content-Length: 1\r\nContent-Length: 2", "Content-Length: 1\r\nTransfer-Encoding: chunked",
        "Content-Length : 1", "Content-Length: -1", "Content-Length: 1, 1", "Content-Length: 1x",
        "Content-Length:", "Content-Length: 99999999999999999999", "Transfer-Encoding: gzip",
        "A: b\r\n\rContent-Length: 1"}) {
    EXPECT_EQ(refusal_status(post + headers + "\r\n\r\n1"), 400) << headers;
  }
  for (const std::string chunks :
       {"x\r\n", "\r\n", "1\r\nab\r\n", "1\na\r\n", "1\na\n0\n\n", "1;a=\"\nb\"\r\n"}) {
    EXPECT_EQ(refusal_status(chunked + chunks), 400) << chunks;
  }
}

TEST(RequestReader, RefusesWhatIsTooLargeBeforeItEnds) {
  const std::string endless(33 << 10, '0');

  EXPECT_EQ(refusal_status(post + "A: " + endless), 431);
  EXPECT_EQ(refusal_status(chunked + endless), 431);
  EXPECT_EQ(refusal_status(chunked + "0\r\nA: " + endless), 431);
  EXPECT_EQ(refusal_status(chunked + "1\r\na\r\n1000000\r\n"), 413);
  EXPECT_EQ(refusal_status(chunked + "1\r\na\r\nffffffffffffffff\r\n"), 413);
}

TEST(RequestReader, ReadsChunksBehindAHeadThatFillsItsLimit) {
  const std::string filler((32 << 10) - chunked.size() - 5, 'a');
  const std::string head = post + "A: " + filler + "\r\nTransfer-Encoding: chunked\r\n\r\n";

  EXPECT_EQ(read_one(head + "2;name=value\r\n{}\r\n0\r\n\r\n").body, "{}");
}

TEST(RequestReader, ReadsHeadersInAnyCaseAndOverSeveralLines) {
  const Request request =
      read_one(" GET  /a  HTTP/1.1\nstray\nhOST:  one \nHost: two\nAuthorization: Bearer\r\n x\r\n\r\n")
          .request;

  EXPECT_EQ(request.path, std::vector<std::string>{"a"});
  EXPECT_EQ(request.host, "one");
  EXPECT_EQ(request.authorization, "Bearer x");
  for (const std::string line : {"GET", "GET /", "GET / HTTP/2", "GET /a b HTTP/1.1", "GET / HTTP/1.1 x"}) {
    EXPECT_EQ(refusal_status(line + "\r\n\r\n"), 400) << line;
  }
}

TEST(RequestReader, AConnectionIsKeptOnlyIfTheClientWantsItAndAllWasRead) {
  EXPECT_TRUE(read_one("GET / HTTP/1.1\r\n\r\n").keep_alive);
  EXPECT_TRUE(read_one("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n").keep_alive);
  EXPECT_FALSE(read_one("GET / HTTP/1.0\r\nProxy-Connection: keep-alive\r\n\r\n").keep_alive);
  EXPECT_FALSE(read_one("GET / HTTP/1.1\r\nConnection: TE, Close\r\n\r\n").keep_alive);
  EXPECT_FALSE(read_one(chunked, [](const Request&) { return false; }).keep_alive);
}

}  // namespace
}  // namespace jobdock::runner
