// A thread's rounding, flush-to-zero and trap controls. fegetenv would also save the x87 unit, which takes as long as
// a small product.
#pragma once

#include <cfenv>
#include <cstdint>

namespace bfblas {

#if defined(__x86_64__)
constexpr std::uint32_t kExceptionFlags = 0x3f;
inline std::uint64_t float_mode() { return __builtin_ia32_stmxcsr() & ~kExceptionFlags; }
inline void set_float_mode(std::uint64_t mode) {
  __builtin_ia32_ldmxcsr(mode | (__builtin_ia32_stmxcsr() & kExceptionFlags));
}
#elif defined(__aarch64__)
inline std::uint64_t float_mode() {
  std::uint64_t mode;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
inline void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
inline std::uint64_t float_mode() { return std::fegetround(); }
inline void set_float_mode(std::uint64_t mode) { std::fesetround(static_cast<int>(mode)); }
#endif

}  // namespace bfblas
