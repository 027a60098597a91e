// Small helpers that need no vector register.
//
// Everything under generic/ has internal linkage and calls no inline function of the standard library, because each
// backend compiles its own copy for its own instructions.
#pragma once

#include "kernels/backend.h"

#ifndef BFBLAS_INLINE
#define BFBLAS_INLINE __attribute__((always_inline)) inline
#define BFBLAS_LAMBDA __attribute__((always_inline))
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define BFBLAS_UNROLL _Pragma("GCC unroll 32")
#endif

namespace bfblas {
namespace {

template <class T>
BFBLAS_INLINE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class To, class From>
BFBLAS_INLINE To as(From from) {
  return __builtin_bit_cast(To, from);
}

template <class V>
BFBLAS_INLINE V load(const void* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
BFBLAS_INLINE void store(void* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// Hides a value from the optimiser, which would otherwise rebuild address arithmetic into a form that spills.
template <class T>
BFBLAS_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// Makes the compiler load again what it has loaded before, where keeping it would spill the sums.
BFBLAS_INLINE void forget_loads() { asm volatile("" ::: "memory"); }

// The address is worked out as a number, because it may lie outside any operand.
BFBLAS_INLINE void prefetch(const void* base, Index offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + offset));
}

// The cheapest way to compute alpha * sum + beta * old.
enum class Update : std::uint8_t { kStore, kScale, kAdd, kBlend };

// It compares them as integers, since the vector pipes are the bottleneck.
BFBLAS_INLINE Update update_for(const Block& block) {
  constexpr std::uint32_t kOne = 0x3f800000;
  const auto alpha = load<std::uint32_t>(&block.alpha), beta = load<std::uint32_t>(&block.beta);
  if (beta << 1 == 0 && alpha == kOne) [[likely]]
    return Update::kStore;
  return beta == kOne ? Update::kAdd : beta << 1 == 0 ? Update::kScale : Update::kBlend;
}

}  // namespace
}  // namespace bfblas
