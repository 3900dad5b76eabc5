#include "demo/report.hpp"

#include <iomanip>
#include <iostream>
#include <stdexcept>

namespace demo {

void Audit::conclude() const {
  if (!passed_) throw std::runtime_error("the books are off");
}

void Audit::print(const std::string& what, const std::string& found, const std::string& fault) {
  std::cout << "    " << std::left << std::setw(40) << what << std::right << std::setw(10) << found << "  "
            << (fault.empty() ? "ok" : "WRONG: " + fault) << "\n";
  passed_ = passed_ && fault.empty();
}

void print_heading(const std::string& title) {
  std::cout << "\n" << title << "\n" << std::string(title.size(), '-') << "\n";
}

}  // namespace demo
