#include "model/cause.hpp"

#include "model/text.hpp"
#include "unit/property.hpp"

namespace jobdock::runner {
namespace {

TEST(ErrorPattern, HidesWhatVariesBetweenJobs) {
  EXPECT_EQ(error_pattern("order 1042: no answer from 10.0.0.7:443 in 5s."),
            "order #: no answer from # in #.");
  EXPECT_EQ(error_pattern("lock deadbeef-12ab-4cde-abcd-0123456789ab is taken"), "lock # is taken");
  EXPECT_EQ(error_pattern("订单1042失败"), "订单#失败");
  EXPECT_EQ(error_pattern("it broke\r\n  at line 7"), "it broke");
  EXPECT_EQ(error_pattern(""), "");
}

TEST(ErrorPattern, KeepsAStatusCode) {
  EXPECT_EQ(error_pattern("the ERP answered 422: order 422"), "the ERP answered 422: order #");
  EXPECT_EQ(error_pattern("order 503: HTTP 503, Status: 429, code 12345"),
            "order #: HTTP 503, Status: 429, code #");
}

TEST(ErrorMix, ShowsCodesAndHidesIds) {
  using Mix = std::vector<ErrorVariant>;
  EXPECT_EQ(error_mix({"order 1: error 7", "order 2: error 28", "order 3: error 28"}),
            (Mix{{"order #: error 28", 2}, {"order #: error 7", 1}}));
  EXPECT_EQ(error_mix({"order 1 (E7) v2", "order 2 (E7) v2", "order 3 (E9) v2", "order 4 (E7) v2"}),
            (Mix{{"order # (E7) v2", 3}, {"order # (E9) v2", 1}}));
  EXPECT_EQ(error_mix({"order 1: error 7", "order 2: error 7"}), Mix());
  EXPECT_EQ(error_mix({}), Mix());
}

RC_GTEST_PROP(ErrorPatternProperty, HasFixedTextThatItsErrorHolds, ()) {
  const std::string error =
      cat(any_name(), " 7 ", any_name(), std::string(any_number(0, 250), '_'), any_name());
  const std::string pattern = error_pattern(error);
  RC_ASSERT(error.find(longest_fixed_text(pattern)) != std::string::npos);
}

RC_GTEST_PROP(ErrorPatternProperty, IsTheSameForEveryIdAndStaysShortAndWhole, ()) {
  const std::string before = any_name() + std::string(any_number(0, 250), '_');
  const std::string after = any_name();
  const auto pattern = [&] {
    return error_pattern(cat(before, " ", any_number(0, 1'000'000'000), " ", after));
  };
  const std::string first = pattern();
  RC_ASSERT(first == pattern());
  RC_ASSERT(first.size() <= size_t{200});
  RC_ASSERT(is_utf8(first));
}

}  // namespace
}  // namespace jobdock::runner
