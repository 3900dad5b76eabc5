// What the demo prints: headings, and the comparisons of its books.
#pragma once

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <vector>

namespace demo {

// Prints one line for each comparison, and remembers whether all of them agreed.
class Audit {
 public:
  void figure(const std::string& what, const std::string& found, const std::string& expected) {
    print(what, found, found == expected ? "" : "expected " + expected);
  }
  void figure(const std::string& what, int64_t found, int64_t expected) {
    figure(what, std::to_string(found), std::to_string(expected));
  }

  // Equal counts could hide one entry lost and another doubled, so this compares the entries.
  template <class Entry>
  void entries(const std::string& what, const std::multiset<Entry>& found,
               const std::multiset<Entry>& expected) {
    std::vector<Entry> common;
    std::ranges::set_intersection(found, expected, std::back_inserter(common));
    const std::string fault = std::to_string(expected.size() - common.size()) + " missing, " +
                              std::to_string(found.size() - common.size()) + " unexpected";
    print(what, std::to_string(found.size()), found == expected ? "" : fault);
  }

  // Throws unless all agreed.
  void conclude() const;

 private:
  void print(const std::string& what, const std::string& found, const std::string& fault);

  bool passed_ = true;
};

void print_heading(const std::string& title);

}  // namespace demo
