#include "lib/api/call.h"

#include <dlfcn.h>

#include <cctype>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <utility>

// The reference makes the linker export a program's own xerbla_. On a little-endian machine a 64-bit number serves
// either width of integer.
extern "C" [[gnu::weak, gnu::visibility("default")]] void xerbla_(const char* name, const std::int64_t* number,
                                                                  std::size_t length);

namespace bfblas {

bool fits_in_memory_exactly(Index count, Index stride, Index length, Index element_bytes) {
  if (count <= 0 || length <= 0) return true;
  const Index most = kMostBytes / element_bytes;
  Index span = 0;
  return !__builtin_mul_overflow(count - 1, stride, &span) && span <= most - length && span >= length - most;
}

void FirstFault::refuse(Argument argument, Shown shown, Index value, const char* requirement, Index least) {
  if (argument.number >= number_) return;
  number_ = argument.number;
  argument_ = argument.name;
  shown_ = shown;
  value_ = value;
  requirement_ = requirement;
  least_ = least;
}

void FirstFault::report() const {
  // A BLAS that was loaded after this library is found only by name.
  if (auto* handler = xerbla_ ? xerbla_ : reinterpret_cast<decltype(&xerbla_)>(dlsym(RTLD_DEFAULT, "xerbla_"))) {
    const std::int64_t number = number_;
    return handler(routine_.xerbla_name, &number, std::strlen(routine_.xerbla_name));
  }
  char value[32] = "NULL", at_least[32];
  if (shown_ == Shown::kLetter && std::isprint(static_cast<unsigned char>(value_))) {
    std::snprintf(value, sizeof value, "'%c'", static_cast<char>(value_));
  } else if (shown_ != Shown::kNull) {
    std::snprintf(value, sizeof value, "%" PRId64, value_);
  }
  std::snprintf(at_least, sizeof at_least, "at least %" PRId64, least_);
  std::fprintf(stderr, "bfblas: %s: %s = %s, but it must be %s\n", routine_.name, argument_, value,
               requirement_ ? requirement_ : at_least);
}

void log_call(const char* name, const Shape& shape, const Shared& shared, std::int64_t start_ns) {
  const double microseconds = static_cast<double>(clock_ns() - start_ns) / 1e3;
  char sizes[128] = "";
  int length = 0;
  for (const auto& [label, size] : {std::pair{"m", shape.m}, {"n", shape.n}, {"k", shape.k}, {"count", shape.count}}) {
    if (size >= 0) length += std::snprintf(sizes + length, sizeof sizes - length, " %s=%" PRId64, label, size);
  }
  std::fprintf(stderr, "bfblas: %s%s backend=%s executor=%s threads=%d time=%.1fus\n", name, sizes,
               settings().backend->name, shared.executor, shared.threads, microseconds);
}

}  // namespace bfblas
