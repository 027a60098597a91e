#include "tests/support/xerbla.h"

#include <cstring>

namespace bfblas::test {
namespace {

thread_local std::string reports;

}  // namespace

std::string report(std::string_view name, int number) {
  return "[" + std::string(name) + "#" + std::to_string(number) + "]";
}

std::string reports_during(const std::function<void()>& action) {
  reports.clear();
  action();
  return reports;
}

// Reads the low half of a 64-bit number or length, as a 32-bit BLAS on a little-endian machine would.
extern "C" [[gnu::visibility("default")]] void xerbla_(const char* name, const int* number, int length) {
  reports += report({name, strnlen(name, length)}, *number);
}

}  // namespace bfblas::test
