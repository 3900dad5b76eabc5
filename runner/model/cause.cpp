#include "model/cause.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>
#include <span>

#include "model/text.hpp"

namespace jobdock::runner {
namespace {

constexpr size_t max_pattern_bytes = 200;
constexpr std::array<std::string_view, 4> status_words{"http", "status", "code", "answered"};
constexpr std::array<std::string_view, 8> code_words{"error",  "err",    "errno",    "code",
                                                     "status", "signal", "sqlstate", "exit"};
constexpr size_t max_variants = 8;

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_alphanumeric(char letter) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

// A UUID, a decimal or a time of day is one word, whichever of its parts have digits.
size_t word_length(std::string_view text) {
  size_t length = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_alphanumeric(text[at])) {
      length = at + 1;
    } else if (at != length || at == 0 || std::string_view("-.:").find(text[at]) == std::string_view::npos) {
      break;
    }
  }
  return length;
}

bool is_one_of(std::string_view word, std::span<const std::string_view> lower_case_words) {
  return std::ranges::any_of(lower_case_words, [&](std::string_view other) {
    return std::ranges::equal(word, other, {}, [](unsigned char letter) { return std::tolower(letter); });
  });
}

bool is_status(std::string_view word, std::string_view word_before) {
  return word.size() == 3 && std::ranges::all_of(word, is_digit) && is_one_of(word_before, status_words);
}

struct HiddenWord {
  size_t at = 0;  // where its "#" is
  std::string_view text;
  std::string_view word_before;
};

struct Pattern {
  std::string text;  // a little over its limit, if the line is longer
  std::vector<HiddenWord> hidden;
};

Pattern pattern_of(std::string_view error) {
  Pattern pattern;
  std::string_view word_before;
  error = error.substr(0, error.find_first_of("\r\n"));
  while (!error.empty() && pattern.text.size() <= max_pattern_bytes) {
    const size_t length = word_length(error);
    const std::string_view part = error.substr(0, std::max<size_t>(length, 1));
    const bool varies = std::ranges::any_of(part, is_digit) && !is_status(part, word_before);
    if (varies) pattern.hidden.push_back({pattern.text.size(), part, word_before});
    pattern.text += varies ? "#" : part;
    if (length > 0) word_before = part;
    error.remove_prefix(part.size());
  }
  return pattern;
}

}  // namespace

std::string error_pattern(std::string_view error) {
  return clip(pattern_of(error).text, max_pattern_bytes);
}

std::string_view longest_fixed_text(std::string_view pattern) {
  constexpr std::string_view ellipsis = "...";
  if (pattern.ends_with(ellipsis)) pattern.remove_suffix(ellipsis.size());
  std::string_view longest;
  for (size_t start = 0; start < pattern.size();) {
    const std::string_view stretch = pattern.substr(start, pattern.find('#', start) - start);
    if (stretch.size() > longest.size()) longest = stretch;
    start += stretch.size() + 1;
  }
  return longest;
}

std::vector<ErrorVariant> error_mix(const std::vector<std::string>& errors) {
  std::vector<Pattern> patterns;
  std::map<size_t, std::set<std::string_view>> words_at;
  for (const std::string& error : errors) {
    for (const HiddenWord& word : patterns.emplace_back(pattern_of(error)).hidden)
      words_at[word.at].insert(word.text);
  }

  const size_t few = std::clamp<size_t>(errors.size() / 2, 1, max_variants);
  std::map<std::string, int64_t> counts;
  for (Pattern& pattern : patterns) {
    // From the end, so that the places stay true.
    for (auto word = pattern.hidden.rbegin(); word != pattern.hidden.rend(); ++word) {
      const bool is_code = words_at[word->at].size() <= few || is_one_of(word->word_before, code_words);
      if (is_code) pattern.text.replace(word->at, 1, word->text);
    }
    ++counts[clip(pattern.text, 2 * max_pattern_bytes)];
  }

  std::vector<ErrorVariant> variants;
  if (counts.size() < 2) return variants;
  for (const auto& [text, count] : counts) variants.push_back({text, count});
  std::ranges::stable_sort(variants, std::greater(), &ErrorVariant::count);
  variants.resize(std::min(variants.size(), max_variants));
  return variants;
}

}  // namespace jobdock::runner
