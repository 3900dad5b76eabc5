// What tests must know about a build with ASan or TSan.
#pragma once

#include <cstddef>
#include <string>

namespace jobdock::test {

// A sanitizer keeps freed memory back and adds its own, so a process's size then says little about leaks.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

// UBSan, which is built with ASan, needs a pipe to check an object, and reports the object if there is none.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool needs_spare_descriptors = true;
#else
inline constexpr bool needs_spare_descriptors = false;
#endif

// The number of jobs for a large test: a tenth under a sanitizer, which makes the product that much slower.
constexpr size_t scaled(size_t count) {
  return sanitized ? count / 10 : count;
}

// Gets what a sanitizer has reported on a ChildProcess. It prints the report; in a test it fails the test.
extern void (*on_sanitizer_report)(const std::string& report);

}  // namespace jobdock::test
