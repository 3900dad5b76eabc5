// What the demo prints: headings, and its records side by side.
#pragma once

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace demo {

// Prints one line for each comparison, and remembers whether all of them agreed.
class RecordComparison {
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
  void require_agreement() const {
    if (!passed_) throw std::runtime_error("the books are off");
  }

 private:
  void print(const std::string& what, const std::string& found, const std::string& fault) {
    std::cout << "    " << std::left << std::setw(40) << what << std::right << std::setw(10) << found << "  "
              << (fault.empty() ? "ok" : "WRONG: " + fault) << "\n";
    passed_ = passed_ && fault.empty();
  }

  bool passed_ = true;
};

inline void print_heading(const std::string& title) {
  std::cout << "\n" << title << "\n" << std::string(title.size(), '-') << "\n";
}

}  // namespace demo
