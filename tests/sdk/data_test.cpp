// job.data<Value>(), and a handler's own counters and timings.
#include <gmock/gmock.h>

#include <jobdock/testing.hpp>
#include <random>

namespace jobdock::typed {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

enum class Size { small, large };

void from_json(const json& value, Size& size) {
  if (value != "small" && value != "large") throw std::invalid_argument("it is no size");
  size = value == "small" ? Size::small : Size::large;
}

struct Item {
  int16_t quantity = 0;
  std::optional<Size> size;
  JOBDOCK_FIELDS(quantity, size)
};

struct Order {
  int64_t id = 0;
  std::optional<std::string> note;
  std::optional<bool> gift;
  std::optional<double> weight;
  std::optional<std::vector<Item>> items;
  std::optional<std::map<std::string, uint8_t>> points;
  std::optional<json> extra;
  JOBDOCK_FIELDS(id, note, gift, weight, items, points, extra)
};

struct TakeOrder {
  Outcome run(Job& job) {
    job.count("seen");
    const auto order = job.timed("read", [&] { return job.data<Order>(); });
    job.count("ids", order.id);
    job.time("fixed", 3ms);
    return done();
  }
};

struct TakeOrders {
  void run(Batch& batch) {
    for (Job& job : batch) job.finish(done(job.data<Order>().id));
  }
};

const jobdock_plugin& plugin() {
  static const detail::Plugin<TakeOrder, TakeOrders> plugin("1", "TakeOrder, TakeOrders");
  return *plugin.get();
}

TEST(TypedData, ReadsEachKindOfField) {
  const auto order = read_data<Order>(R"({"id": 7, "note": "茶", "gift": true, "weight": 1.5, "other": 1,
      "items": [{"quantity": 2, "size": "large"}], "points": {"a": 255}, "extra": [null]})"_json);

  EXPECT_EQ(order.id, 7);
  EXPECT_EQ(order.note, "茶");
  EXPECT_EQ(order.gift, true);
  EXPECT_EQ(order.weight, 1.5);
  EXPECT_EQ(order.items.value().at(0).quantity, 2);
  EXPECT_EQ(order.items.value().at(0).size, Size::large);
  EXPECT_THAT(order.points.value(), ElementsAre(Pair("a", 255)));
  EXPECT_EQ(order.extra.value().dump(), "[null]");
}

TEST(TypedData, ReadsValuesAsPhpWritesThem) {
  const auto order = read_data<Order>(R"({"id": "1042", "note": 138, "weight": "0.25", "points": [],
                                          "gift": null, "items": [{"quantity": 2.0}]})"_json);

  EXPECT_EQ(order.id, 1042);
  EXPECT_EQ(order.note, "138");
  EXPECT_EQ(order.weight, 0.25);
  EXPECT_TRUE(order.points.value().empty());
  EXPECT_FALSE(order.gift.has_value());
  EXPECT_EQ(order.items.value().at(0).quantity, 2);
}

TEST(TypedData, DataThatDoesNotFitFailsTheJobAtOnceAndNamesTheField) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("s3cret")", "the data must be an object"},
      {"{}", R"("id" is missing)"},
      {R"({"id": null})", R"("id" must be a whole number)"},
      {R"({"id": 1.5})", R"("id" must be a whole number)"},
      {R"({"id": "7 s3cret"})", R"("id" must be a whole number)"},
      {R"({"id": 9223372036854775808})", R"("id" must be a whole number)"},
      {R"({"id": 9007199254740993.0})", R"("id" must be a whole number)"},
      {R"({"id": 1, "note": ["s3cret"]})", R"("note" must be a string)"},
      {R"({"id": 1, "gift": 1})", R"("gift" must be true or false)"},
      {R"({"id": 1, "weight": "s3cret"})", R"("weight" must be a number)"},
      {R"({"id": 1, "items": {"quantity": 1}})", R"("items" must be a list)"},
      {R"({"id": 1, "items": [{"quantity": 1}, {"quantity": 32768}]})",
       R"("items[1].quantity" must be a whole number from -32768 to 32767)"},
      {R"({"id": 1, "items": [{"quantity": 1, "size": "s3cret"}]})",
       R"("items[0].size" does not fit: it is no size)"},
      {R"({"id": 1, "points": {"a": -1}})", R"("points.a" must be a whole number from 0 to 255)"}};
  TestWorker worker("TakeOrder", "{}", plugin());

  for (const auto& [data, error] : cases) {
    const TestReport report = worker.run(data);
    EXPECT_EQ(report.outcome, "fail") << data;
    EXPECT_THAT(report.error, HasSubstr(error));
    EXPECT_THAT(report.error, testing::Not(HasSubstr("s3cret")));
  }
}

TEST(TypedData, AWholeNumberIsReadExactlyOrRefused) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const int64_t number = static_cast<int64_t>(random()) >> (random() % 64);
    const json data = {{"quantity", round % 2 == 0 ? json(number) : json(std::to_string(number))}};
    if (number >= INT16_MIN && number <= INT16_MAX) {
      EXPECT_EQ(read_data<Item>(data).quantity, number);
    } else {
      EXPECT_THROW(read_data<Item>(data), BadData) << number;
    }
  }
}

TEST(TypedData, InABatchOnlyTheJobAtFaultFails) {
  const auto reports =
      TestWorker("TakeOrders", "{}", plugin()).run_batch({R"({"id": 1})", "{}", R"({"id": 3})"});

  EXPECT_EQ(reports.at(0).result, 1);
  EXPECT_EQ(reports.at(1).outcome, "fail");
  EXPECT_EQ(reports.at(2).result, 3);
}

TEST(OwnMetrics, AreReportedWhateverTheOutcome) {
  TestWorker worker("TakeOrder", "{}", plugin());

  const TestReport good = worker.run(R"({"id": 5})");
  const TestReport bad = worker.run("{}");

  EXPECT_THAT(good.counts, ElementsAre(Pair("ids", 5), Pair("seen", 1)));
  EXPECT_THAT(good.timings.at("fixed"), ElementsAre(3ms));
  EXPECT_THAT(bad.counts, ElementsAre(Pair("seen", 1)));
  EXPECT_EQ(bad.timings.at("read").size(), 1);
}

TEST(OwnMetrics, DoNothingInAHostWithoutTheExtension) {
  const jobdock_job fields{.data = detail::text(R"({"id": 5})")};
  const jobdock_call call{
      .jobs = &fields, .count = 1, .extension = [](const jobdock_call*, const char*) -> const void* {
        return nullptr;
      }};
  Job job(call, 0);

  EXPECT_EQ(TakeOrder().run(job).kind, JOBDOCK_DONE);
}

}  // namespace
}  // namespace jobdock::typed
