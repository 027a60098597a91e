// One call of a public routine: checks its arguments, reports the first bad one, and logs it if asked.
#pragma once

#include <climits>
#include <cstdint>

#include "lib/api/abi.h"
#include "lib/settings.h"
#include "os/process.h"

namespace bfblas {

// No address space is larger, and below it no offset can overflow.
constexpr Index kMostBytes = Index{1} << 56;
// Sizes and strides below this need no arithmetic to show that they fit.
constexpr Index kSurelyFits = 1 << 26;

// Whether `count` pieces of `length` elements, `stride` apart, span less than kMostBytes.
bool fits_in_memory_exactly(Index count, Index stride, Index length, Index element_bytes);

inline bool fits_in_memory(Index count, Index stride, Index length, Index element_bytes) {
  return static_cast<std::uint64_t>(count | stride | length) < kSurelyFits ||
         fits_in_memory_exactly(count, stride, length, element_bytes);
}

enum class Interface : std::uint8_t { kCblas, kFortran };

// The name in messages, and the name that xerbla gets.
struct Routine {
  const char* name;
  const char* xerbla_name;
};

// An argument as the caller knows it, and its number for xerbla.
struct Argument {
  const char* name;
  int number;
};

enum class Shown : std::uint8_t { kNumber, kLetter, kNull };

// The rules that arguments are held to. Faults decides what becomes of one that is broken.
template <class Faults>
class Checks : public Faults {
 public:
  template <class... Arguments>
  explicit Checks(Interface interface, const Arguments&... arguments) : Faults(arguments...), interface_(interface) {}

  // Each of these decodes an enum or a Fortran character.
  bool is_row_major(int order) {
    require(order == CblasRowMajor || order == CblasColMajor, {"order", 0}, order, "CblasRowMajor or CblasColMajor");
    return order == CblasRowMajor;
  }

  bool is_transposed(Argument argument, int code) {
    if (interface_ == Interface::kFortran) return has_letter(argument, code, "TC", "NR", "N, T, C or R");
    require(code >= CblasNoTrans && code <= CblasConjNoTrans, argument, code, "a CBLAS_TRANSPOSE, from 111 to 114");
    return code == CblasTrans || code == CblasConjTrans;
  }

  bool is_upper(Argument argument, int code) {
    if (interface_ == Interface::kFortran) return has_letter(argument, code, "UU", "LL", "U or L");
    require(code == CblasUpper || code == CblasLower, argument, code, "CblasUpper or CblasLower");
    return code == CblasUpper;
  }

  void require(bool holds, Argument argument, Index value, const char* requirement) {
    if (!holds) [[unlikely]]
      refuse(argument, Shown::kNumber, value, requirement, 0);
  }

  void require_at_least(Argument argument, Index value, Index least) {
    if (value < least) [[unlikely]]
      refuse(argument, Shown::kNumber, value, nullptr, least);
  }

  void require_pointer(Argument argument, const void* pointer) {
    if (!pointer) [[unlikely]]
      refuse(argument, Shown::kNull, 0, "a valid pointer", 0);
  }

  // `argument` is the stride.
  void require_extent(Argument argument, Index count, Index stride, Index length, Index element_bytes) {
    require(fits_in_memory(count, stride, length, element_bytes), argument, stride,
            "small enough for the operand to fit in memory");
  }

 private:
  bool has_letter(Argument argument, int code, const char (&yes)[3], const char (&no)[3], const char* requirement) {
    const int letter = code & ~0x20;
    const bool found = letter == yes[0] || letter == yes[1];
    if (!found && letter != no[0] && letter != no[1]) [[unlikely]]
      refuse(argument, Shown::kLetter, code, requirement, 0);
    return found;
  }

  using Faults::refuse;
  Interface interface_;
};

// Keeps the fault with the lowest number, to report it.
class FirstFault {
 public:
  explicit FirstFault(const Routine& routine) : routine_(routine) {}

  bool has_fault() const { return number_ != INT_MAX; }

  // Reports the fault, if there is one.
  bool refused() const {
    if (has_fault()) [[unlikely]]
      report();
    return has_fault();
  }

 protected:
  [[gnu::cold]] void refuse(Argument argument, Shown shown, Index value, const char* requirement, Index least);

 private:
  [[gnu::cold]] void report() const;

  const Routine& routine_;
  int number_ = INT_MAX;
  // Set with number_.
  const char* argument_;
  const char* requirement_;  // null for "at least least_"
  Index value_, least_;
  Shown shown_;
};

// Notes only that there was a fault, which costs a tiny product half as much.
class AnyFault {
 public:
  bool has_fault() const { return has_fault_; }

 protected:
  void refuse(Argument, Shown, Index, const char*, Index) {
    has_fault_ = true;
    asm volatile("");  // keeps each rule a branch that is never taken, which is cheaper than conditional moves
  }

 private:
  bool has_fault_ = false;
};

using Call = Checks<FirstFault>;
using QuietCall = Checks<AnyFault>;

// For the log; a size below 0 is left out.
struct Shape {
  Index m = -1, n = -1, k = -1, count = -1;
};

void log_call(const char* name, const Shape& shape, const Shared& shared, std::int64_t start_ns);

// Runs work(settings), which returns what it ran on.
template <class Work>
[[gnu::always_inline]] inline void run_logged(const char* name, const Shape& shape, Work work) {
  const Settings& current = settings();
  const bool verbose = current.verbose;
  const std::int64_t start_ns = verbose ? clock_ns() : 0;
  const Shared shared = work(current);
  if (verbose) [[unlikely]]
    log_call(name, Shape(shape), Shared(shared), start_ns);
}

}  // namespace bfblas
