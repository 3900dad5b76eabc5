#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "model/backoff.hpp"
#include "model/errors.hpp"
#include "model/failure.hpp"
#include "model/ids.hpp"
#include "model/json.hpp"
#include "model/json_scan.hpp"
#include "model/key_template.hpp"
#include "model/message.hpp"
#include "model/record.hpp"
#include "model/text.hpp"
#include "model/wire.hpp"
#include "support/assertions.hpp"
#include "unit/property.hpp"
#include "unit/thrown.hpp"

namespace jobdock::runner {
namespace {

using namespace std::chrono_literals;
using test::mentions;

std::string string_literal(std::string_view text) {
  return Json(text).dump();
}

std::string any_space() {
  return any_of({"", "", " ", "\r\n\t"});
}

std::string any_scalar() {
  return any_of({string_literal(any_name()), cat(any_number(-1000, 1000)), "true", "false", "null", "-0",
                 "-0.0", "1.10", "1E+2", "2.5e-300", "123456789012345678901234567890", R"("")", R"("\/\b")",
                 R"("\ud83d\ude00\u0000")", "\"\x7F\""});
}

// In all the spellings that parsing and dumping would change.
std::string any_json(int depth = 3) {
  const int64_t kind = depth == 0 ? 0 : any_number(0, 2);
  if (kind == 0) return any_scalar();
  std::vector<std::string> parts(any_number(0, 3));
  for (std::string& part : parts) {
    const std::string key = kind == 1 ? "" : string_literal(any_name()) + any_space() + ":";
    part = cat(any_space(), key, any_space(), any_json(depth - 1), any_space());
  }
  return cat(kind == 1 ? "[" : "{", join(parts, ","), any_space(), kind == 1 ? "]" : "}");
}

std::string nested(size_t depth) {
  return std::string(depth, '[') + std::string(depth, ']');
}

RC_GTEST_PROP(JsonScanProperty, FindsTheBytesOfEachPart, ()) {
  const std::string key = any_name();
  const std::string first = any_json();
  const std::string second = any_json();
  const std::string object =
      cat(any_space(), "{\"\":", any_space(), first, any_space(), ",", string_literal(key), any_space(), ":",
          any_space(), second, any_space(), "}");
  RC_ASSERT(std::string(outline_json(object, "it").member("")) == first);
  RC_ASSERT(std::string(outline_json(object, "it").member(key)) == second);

  const std::string array = cat("[", any_space(), first, any_space(), ",", any_space(), second, "]");
  const JsonOutline outline = outline_json(array, "it");
  RC_ASSERT(outline.parts.size() == 2U);
  RC_ASSERT(std::string(outline.parts[0].raw) == first);
  RC_ASSERT(std::string(outline.parts[1].raw) == second);
}

// What the host lets in, a handler's job.data() must be able to parse.
RC_GTEST_PROP(JsonScanProperty, AcceptsOnlyWhatAHandlerCanParse, ()) {
  const std::string valid = any_json();
  RC_ASSERT(is_json(valid));
  for (size_t at = 0; at < valid.size(); ++at) {
    const std::string stray = any_of({"", ",", "0", "e999", "\\", "\"", "-", ".", "\x01", "\xC0", "\\udc00"});
    const std::string damaged = std::string(valid).replace(at, 1, stray);
    RC_ASSERT(!is_json(damaged) || Json::accept(damaged));
  }
}

TEST(JsonScan, RefusesWhatLenientParsersLetThrough) {
  for (const std::string& text : std::vector<std::string>{"",
                                                          " ",
                                                          "\xEF\xBB\xBF{}",
                                                          std::string("{}\0x", 4),
                                                          "{} {}",
                                                          "/**/1",
                                                          "[1,]",
                                                          "01",
                                                          "NaN",
                                                          "1e999",
                                                          "1.8e308",
                                                          R"("\ud800")",
                                                          R"("\udc00")",
                                                          R"({"\udc00":1})",
                                                          "\"\xED\xA0\x80\"",
                                                          "\"\xC0\x80\"",
                                                          "\"\xE4\xB8",
                                                          "\"\n\"",
                                                          nested(129),
                                                          std::string(1'000'000, '[')}) {
    EXPECT_FALSE(is_json(text)) << quote(text);
  }
  EXPECT_TRUE(is_json(nested(128)));
}

TEST(JsonScan, SaysWhereTheFaultIsWithoutQuotingTheText) {
  const std::string problem = thrown<Malformed>([] { check_json(R"({"card":4111,})", "the data"); });
  EXPECT_TRUE(mentions(problem, {"the data", "byte 14"}));
  EXPECT_FALSE(mentions(problem, {"4111"}));
}

RC_GTEST_PROP(CanonicalScalarProperty, IsTheSameForEverySpellingOfAValue, ()) {
  const std::string text = any_name() + any_of({"", "/", "\x7F"});
  RC_ASSERT(canonical_scalar(Json(text).dump(-1, ' ', true)) == canonical_scalar(string_literal(text)));
  const std::string number = cat(any_number(-1'000'000, 1'000'000));
  RC_ASSERT(canonical_scalar(number + any_of({".0", "e0", ".00E+0"})) == canonical_scalar(number));
  RC_ASSERT(canonical_scalar(number) != canonical_scalar(string_literal(number)));
  // A leading space takes it off the path for plain values.
  const std::string scalar = any_scalar();
  RC_ASSERT(canonical_scalar(scalar) == canonical_scalar(" " + scalar));
}

RC_GTEST_PROP(MessageProperty, SurvivesItsJsonForm, (bool is_event)) {
  const std::string data = any_json();
  Message sent{.trace_id = any_of({"", any_name()}), .data = data, .delay = Millis(any_number(0, 100'000))};
  (is_event ? sent.event : sent.job) = any_name();
  (is_event ? sent.id : sent.queue) = any_name();
  const std::string text = format_message(sent);
  const Message read = parse_message(text);
  RC_ASSERT(std::tie(read.event, read.job, read.queue, read.id, read.trace_id) ==
            std::tie(sent.event, sent.job, sent.queue, sent.id, sent.trace_id));
  RC_ASSERT(read.delay.count() == sent.delay.count());
  RC_ASSERT(std::string(read.data) == data);
}

TEST(Message, ReadsIdsAndNullsAsProducersWriteThem) {
  EXPECT_EQ(parse_message(R"({"event":"A","id":1042,"data":null})").id, "1042");
  EXPECT_EQ(parse_message(R"({"event":"A","id":18446744073709551617,"data":1})").id, "18446744073709551617");
  EXPECT_EQ(parse_message(R"({"event":"\u8ba2\/","id":null,"delay":null,"data":1})").event, "订/");
}

TEST(Message, NamesEachMistake) {
  const std::vector<std::pair<std::string, test::Words>> mistakes{
      {"[]", {"object"}},
      {R"({"data":1})", {"either", "event", "job"}},
      {R"({"event":"A","job":"B","data":1})", {"either"}},
      {R"({"event":"A"})", {"no \"data\""}},
      {R"({"event":"A","date":1})", {"date", "\"data\""}},
      {R"({"event":"A","data":1,"data":2})", {"twice"}},
      {R"({"event":7,"data":1})", {"event", "string"}},
      {R"({"event":"A\n","data":1})", {"control character"}},
      {R"({"event":"A","id":1.5,"data":1})", {"id", "whole number"}},
      {R"({"event":"A","delay":5,"data":1})", {"no unit"}},
      {R"({"event":"A","queue":"q","data":1})", {"queue"}},
      {R"({"job":"B","data":1})", {"queue", "missing"}},
      {R"({"job":"B","queue":"q","id":1,"data":1})", {"\"id\""}}};
  for (const auto& mistake : mistakes) {
    EXPECT_TRUE(mentions(thrown<BadInput>([&] { parse_message(mistake.first); }), mistake.second));
  }
}

TEST(Message, TakesInputUpToEachLimitAndNoMore) {
  const auto parse = [](const std::string& id, const std::string& data) {
    parse_message(format_message({.event = "A", .id = id, .data = data}));
  };
  EXPECT_NO_THROW(parse(std::string(200, 'x'), nested(128)));
  EXPECT_THROW(parse(std::string(201, 'x'), "1"), BadInput);
  EXPECT_THROW(parse("1", nested(129)), Malformed);
  EXPECT_NO_THROW(parse("1", string_literal(std::string(max_data_bytes - 2, 'x'))));
  EXPECT_THROW(parse("1", string_literal(std::string(max_data_bytes - 1, 'x'))), TooLarge);
}

RC_GTEST_PROP(RecordProperty, SurvivesEncodingAndRefusesACutHeader, (bool of_event, bool compensates)) {
  const std::array texts{any_bytes(), any_name(), any_name(), any_name(), any_name(), any_name(), any_name()};
  const std::string data = any_bytes();
  Record record{.due_ms = any_number(0, (int64_t{1} << 48) - 1),
                .recoveries = static_cast<int>(any_number(0, 255)),
                .compensates = compensates,
                .attempts = static_cast<int>(any_number(0, 65'535)),
                .first_due_ms = any_number(0, int64_t{1} << 47),
                .error = texts[0],
                .id = texts[1],
                .job = texts[2],
                .trace_id = texts[3],
                .data = data};
  if (of_event) {
    std::tie(record.event, record.event_id, record.listener) = std::tie(texts[4], texts[5], texts[6]);
    record.track = Millis(any_number(0, max_duration.count()));
  }
  const auto fields = [](const Record& of) {
    return std::tie(of.due_ms, of.recoveries, of.compensates, of.attempts, of.first_due_ms, of.error,
                    of.event, of.event_id, of.listener, of.track, of.id, of.job, of.trace_id, of.data);
  };
  const std::string bytes = encode_record(record);
  const bool same = fields(decode_record(bytes)) == fields(record);
  RC_ASSERT(same);
  const std::string cut = bytes.substr(0, any_number(0, std::ssize(bytes) - std::ssize(data) - 1));
  RC_ASSERT_THROWS_AS(decode_record(cut), WireError);
}

RC_GTEST_PROP(FailureProperty, SurvivesEncoding, (bool compensated, bool dead_letter)) {
  const Failure failure{any_bytes(),
                        any_number(0, int64_t{1} << 47),
                        any_bytes(),
                        any_bytes(),
                        any_bytes(),
                        any_bytes(),
                        any_bytes(),
                        any_bytes(),
                        any_bytes(),
                        any_bytes(),
                        any_bytes(),
                        any_bytes(),
                        static_cast<int>(any_number(0, 65'535)),
                        compensated,
                        dead_letter};
  std::string entry;
  WireWriter(entry).put<1>(1).put<6>(failure.failed_at_ms).put_rest(encode_body(failure));
  const auto fields = [](const Failure& of) {
    return std::tie(of.key, of.failed_at_ms, of.job_id, of.job, of.queue, of.event, of.event_id, of.listener,
                    of.trace_id, of.plugin_version, of.error, of.data, of.attempts, of.compensated,
                    of.dead_letter);
  };
  const bool same = fields(decode_failure(entry)) == fields(failure);
  RC_ASSERT(same);
}

TEST(Wire, RefusesAValueThatDoesNotFit) {
  std::string bytes;
  EXPECT_THROW(WireWriter(bytes).put<2>(65'536), WireError);
  EXPECT_THROW(WireWriter(bytes).put_text<1>(std::string(256, 'x')), WireError);
}

RC_GTEST_PROP(UnitsProperty, ReadsWhatItWrites, ()) {
  const Millis duration(any_number(0, 3650) *
                        parse_duration(any_of({"1ms", "1s", "1m", "1h", "1d"})).count());
  RC_ASSERT(parse_duration(format_duration(duration)).count() == duration.count());
  const int64_t time = any_number(0, 253'402'300'799'999);
  RC_ASSERT(parse_time(format_time(time)) == time);
}

TEST(Units, ReadsWhatPeopleWrite) {
  EXPECT_EQ(parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(parse_duration("5 m"), 5min);
  EXPECT_EQ(parse_size("512MiB"), 536'870'912);
  EXPECT_EQ(parse_size("2GB"), 2'000'000'000);
  EXPECT_EQ(parse_rate("400/s"), 2500us);
  EXPECT_EQ(parse_rate("30/m"), 2s);
  EXPECT_EQ(parse_time("2026-03-01"), 1'772'323'200'000);
  EXPECT_EQ(parse_time("2026-03-01T08:00:00.25+08:00"), 1'772'323'200'250);
  EXPECT_EQ(parse_time("2024-02-29T00:00:00Z"), 1'709'164'800'000);
}

TEST(Units, RefusesWhatCouldBeMisread) {
  for (const char* text : {"", "5", "-1s", "1e3s", "infs", "nans", "5M", "1h30m", "1,5s", "3651d", "0.4ms"}) {
    EXPECT_THROW(parse_duration(text), BadInput) << text;
  }
  for (const char* text : {"512", "512M", "0MiB", "-1GiB"}) EXPECT_THROW(parse_size(text), BadInput) << text;
  for (const char* text : {"400", "0/s", "5/d", "2000000/s"})
    EXPECT_THROW(parse_rate(text), BadInput) << text;
  for (const char* text : {"", "today", "2026-13-01", "2026-02-30", "26-03-01", "2026-03-01T08:00:00"}) {
    EXPECT_THROW(parse_time(text), BadInput) << text;
  }
}

RC_GTEST_PROP(TextProperty, ClipsToValidTextWithinTheLimit, ()) {
  const auto limit = static_cast<size_t>(any_number(3, 60));
  const std::string clipped = clip(any_name() + any_bytes(), limit);
  RC_ASSERT(clipped.size() <= limit);
  RC_ASSERT(is_utf8(clipped));
  RC_ASSERT(clip(clipped, limit) == clipped);
}

RC_GTEST_PROP(TextProperty, QuotesAnyBytesAsOneSafeJsonString, ()) {
  const std::string text = any_bytes() + any_name();
  std::string quoted;
  append_quoted(quoted, text);
  RC_ASSERT(!has_control_characters(quoted));
  RC_ASSERT(Json::parse(quoted).get<std::string>() == clip(text, 10'000));
}

TEST(Text, SuggestsTheNearestName) {
  const std::vector<std::string_view> known{"erp", "mail", "OrderPaid", "OrderPlaced"};
  EXPECT_EQ(unknown_name("queue", "mial", known), R"(unknown queue "mial"; did you mean "mail"?)");
  EXPECT_TRUE(mentions(unknown_name("event", "ORDERPLACE", known), {"\"OrderPlaced\""}));
  EXPECT_TRUE(mentions(unknown_name("event", "Pnog", {"Ping", "Pong"}), {"\"Pong\""}));
  EXPECT_TRUE(mentions(unknown_name("queue", "mail", {}), {"no queue"}));
}

TEST(Text, ListsTheChoicesIfNoNameIsClose) {
  EXPECT_EQ(unknown_name("key", "remarks", {"job", "queue", "delay"}),
            R"(unknown key "remarks"; the choices are "job", "queue" and "delay")");
  EXPECT_EQ(unknown_name("queue", "a", {"b"}), R"(unknown queue "a"; the only choice is "b")");
  EXPECT_FALSE(mentions(unknown_name("job", R"(App\Jobs\Ship)", {R"(App\Jobs\Sms)"}), {"did you mean"}));
  EXPECT_TRUE(mentions(unknown_name("key", "memory", {"rate", "max_memory"}), {R"(mean "max_memory")"}));

  std::vector<std::string_view> many(1000, "something else");
  many.emplace_back("mail-out");
  EXPECT_TRUE(mentions(unknown_name("queue", "mail-in", many), {R"(choices are "mail-out")", "981 more"}));
}

TEST(Ids, AreDistinctAndOfTheirStatedForm) {
  IdSource ids;
  std::set<std::string> seen;
  for (int count = 0; count < 1000; ++count) seen.insert({ids.id(), ids.trace_id()});
  EXPECT_EQ(seen.size(), 2000U);
  EXPECT_THAT(ids.id(), testing::MatchesRegex("[0-9a-z]{20}"));
  EXPECT_THAT(ids.trace_id(), testing::MatchesRegex("[0-9a-f]{32}"));
}

TEST(KeyTemplate, FillsInFieldsOfTheData) {
  const KeyTemplate key("order:{id}:{kind}!");
  EXPECT_EQ(key.fill(R"({"kind":"\u8ba2","id":7})", "its key"), "order:7:订!");
  EXPECT_EQ(key.fill(R"({"id":"7","kind":"订"})", "its key"), "order:7:订!");
  EXPECT_EQ(key.fill(R"({"id":18446744073709551617,"kind":true})", "its key"),
            "order:18446744073709551617:true!");
}

TEST(KeyTemplate, RefusesWhatWouldGiveManyJobsOneKey) {
  for (const char* text : {"", "order", "{}", "{id", "id}", "{{id}}"}) {
    EXPECT_THROW(KeyTemplate{text}, BadInput) << text;
  }
  for (const char* data : {"{}", "[7]", "7", R"({"id":null})", R"({"id":""})", R"({"id":[]})"}) {
    EXPECT_TRUE(
        mentions(thrown<BadInput>([&] { KeyTemplate("order:{id}").fill(data, "its key"); }), {"\"id\""}))
        << data;
  }
}

TEST(Backoff, DoublesToAnHourOrFollowsItsList) {
  EXPECT_EQ(Backoff().after(1, 0), 10s);
  EXPECT_EQ(Backoff().after(3, 0.9), 40s);
  EXPECT_EQ(Backoff().after(10'000, 0), 1h);
  const Backoff list{.steps = {1s, 5s}};
  EXPECT_EQ(list.after(1, 0), 1s);
  EXPECT_EQ(list.after(9, 0), 5s);
}

RC_GTEST_PROP(BackoffProperty, GrowsWithinItsBounds, ()) {
  const Backoff backoff{.first = Millis(any_number(0, 100'000)),
                        .factor = static_cast<double>(any_number(10, 1000)) / 10,
                        .max = Millis(any_number(0, max_duration.count())),
                        .jitter = 0.5};
  const auto attempt = static_cast<int>(any_number(1, *rc::gen::element(5, 10'000)));
  const int64_t full = backoff.after(attempt, 0).count();
  RC_ASSERT(full <= backoff.after(attempt + 1, 0).count());
  RC_ASSERT(full >= std::min(backoff.first, backoff.max).count());
  RC_ASSERT(full <= backoff.max.count());
  RC_ASSERT(std::abs(2 * backoff.after(attempt, 1).count() - full) <= 1);
}

}  // namespace
}  // namespace jobdock::runner
