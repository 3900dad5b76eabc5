// database.hpp gives the same results on MariaDB and SQLite.
#include <gmock/gmock.h>

#include <jobdock/database.hpp>
#include <random>

#include "support/database.hpp"

namespace jobdock::test {
namespace {

class Select : public testing::TestWithParam<Engine> {
 protected:
  static auto fails_with(const std::string& words) {
    return testing::ThrowsMessage<sql::Error>(testing::HasSubstr(words));
  }

  std::unique_ptr<Database> server = Database::create(GetParam());
  sql::Database database{server->url()};
};

INSTANTIATE_TEST_SUITE_P(, Select, testing::Values(Engine::mariadb, Engine::sqlite),
                         [](const auto& test) { return name_of(test.param); });

TEST_P(Select, ReadsDecimalsAndNulls) {
  const std::string options = GetParam() == Engine::mariadb ? " CHARSET utf8mb4" : "";
  database.execute("CREATE TABLE orders (id INT, total DECIMAL(20, 6), note TEXT)" + options);
  EXPECT_EQ(database.execute(
                "INSERT INTO orders VALUES (1, 12.50, NULL), (2, 7, ''), (3, -0.004, 'a'), (4, 0.00001, ?),"
                " (5, 99.995, ?), (6, ?, 'b'), (7, NULL, 'c')",
                {nullptr, "茶 🍵", "-1234567890123.45"}),
            7);

  std::vector<std::string> read;
  for (const sql::Row& row :
       database.query("SELECT id, total, note FROM orders WHERE id < ? ORDER BY id", {7}))
    read.push_back(row.decimal("total", 2) + " " + row.text_or_null("note").dump());

  EXPECT_THAT(read, testing::ElementsAre("12.50 null", "7.00 \"\"", "0.00 \"a\"", "0.00 null",
                                         "100.00 \"茶 🍵\"", "-1234567890123.45 \"b\""));
  EXPECT_EQ(database.query("SELECT total FROM orders WHERE id = 4").at(0).decimal(0, 6), "0.000010");
  EXPECT_EQ(database.query("SELECT SUM(total) FROM orders WHERE id = 2").at(0).integer(0), 7);
  const sql::Row empty = database.query("SELECT total, note FROM orders WHERE id = 7").at(0);
  EXPECT_TRUE(empty.is_null("total"));
  EXPECT_THAT([&] { empty.decimal("total", 2); }, fails_with("total is NULL"));
  EXPECT_THAT([&] { empty.integer("note"); }, fails_with("note is not a whole number"));
  EXPECT_THAT([&] { empty.text("totl"); }, fails_with("no column totl"));
}

TEST_P(Select, AnyAmountOfMoneyComesBackAsItWent) {
  database.execute("CREATE TABLE amounts (id INT, amount DECIMAL(15, 2))");
  std::mt19937_64 random(1);
  std::vector<std::string> amounts;
  database.use([&](sql::Session& session) {
    sql::Transaction transaction(session);
    for (int id = 0; id < 300; ++id) {
      const uint64_t cents = (random() % 999'999'999'999'999 >> (random() % 50)) + 1;
      amounts.push_back((id % 3 == 0 ? "-" : "") + std::to_string(cents / 100) + "." +
                        std::to_string(100 + cents % 100).substr(1));
      database.execute("INSERT INTO amounts VALUES (?, ?)", {id, amounts.back()});
    }
    transaction.commit();
  });

  std::vector<std::string> read;
  for (const sql::Row& row : database.query("SELECT amount FROM amounts ORDER BY id"))
    read.push_back(row.decimal(0, 2));

  EXPECT_EQ(read, amounts);
}

TEST_P(Select, ReadsTheColumnsThatFrameworksCreate) {
  database.execute(
      "CREATE TABLE users (id BIGINT, bio LONGTEXT, tags JSON, photo LONGBLOB, created_at TIMESTAMP NULL)");
  const std::string bio(100'000, 'b');
  const std::string photo("a\0\xff", 3);
  database.execute("INSERT INTO users VALUES (?, ?, ?, X'6100ff', ?)",
                   {INT64_MAX, bio, R"(["a"])", "2026-03-01 08:00:00"});

  const sql::Row row = database.query("SELECT * FROM users").at(0);

  EXPECT_EQ(row.integer("id"), INT64_MAX);
  EXPECT_TRUE(row.text("bio") == bio);
  EXPECT_EQ(row.text("tags"), R"(["a"])");
  EXPECT_EQ(row.text("photo"), photo);
  EXPECT_EQ(row.text("created_at"), "2026-03-01 08:00:00");
}

TEST_P(Select, RefusesAMistakenStatementAndGoesOn) {
  EXPECT_THAT([&] { database.query("SELECT 1 FROM missing"); }, fails_with("missing"));
  EXPECT_THAT([&] { database.query("SELECT ?, ?", {1}); }, fails_with("2 question marks"));
  EXPECT_THROW(database.query("SELECT 1; SELECT 2"), sql::Error);

  EXPECT_EQ(database.query("SELECT ?", {"'; --"}).at(0).text(0), "'; --");
}

}  // namespace
}  // namespace jobdock::test
