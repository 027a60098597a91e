// Compiler vector types, and the few operations on them that every backend shares.
//
// Everything under generic/ has internal linkage and calls no inline function of the standard library, because each
// backend compiles its own copy for its own instructions.
#pragma once

#include "kernels/backend.h"

#define BFBLAS_INLINE __attribute__((always_inline)) inline
#define BFBLAS_LAMBDA __attribute__((always_inline))
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define BFBLAS_UNROLL _Pragma("GCC unroll 32")

namespace bfblas {
namespace {

template <class T, int Bytes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using): g++ ignores it on an alias
};
template <class T, int Bytes>
using Vector = typename VectorOf<T, Bytes>::type;

template <class Isa>
constexpr int kLanes = sizeof(typename Isa::Floats) / 4;
template <class Isa>
constexpr int kRun = sizeof(typename Isa::Run) / 2;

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

template <class V, class T>
BFBLAS_INLINE V splat(T value) {
  return value - V{};  // subtracting zero keeps the sign of a zero
}

template <class V>
BFBLAS_INLINE V zero() {
  V value{};
#ifdef __aarch64__
  // The core runs this form for free. g++ would zero one register and copy it.
  asm volatile("movi %0.2d, #0" : "=w"(value));
#endif
  return value;
}

// Hides a value from the optimiser, which would otherwise rebuild address arithmetic into a form that spills.
template <class T>
BFBLAS_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

// The address is worked out as a number, because it may lie outside any operand.
BFBLAS_INLINE void prefetch(const void* base, Index offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + offset));
}

// Whether a load from a base plus an index costs no more than one from a base plus a constant.
#ifdef __aarch64__
constexpr bool kIndexingIsFree = false;
#else
constexpr bool kIndexingIsFree = true;
#endif

using Quad = Vector<float, 16>;
using Eight = Vector<bf16, 16>;

BFBLAS_INLINE Eight zip_low(Eight a, Eight b) { return __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11); }
BFBLAS_INLINE Eight zip_high(Eight a, Eight b) { return __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15); }

// Turns Count rows of eight values into eight columns of Count values, one after another.
template <int Count>
BFBLAS_INLINE void zip_all(const Eight* rows, Eight* columns) {
  BFBLAS_UNROLL
  for (int i = 0; i < Count; ++i) columns[i] = rows[i];
  BFBLAS_UNROLL
  for (int round = 0; round < __builtin_ctz(Count); ++round) {
    Eight zipped[Count];
    BFBLAS_UNROLL
    for (int i = 0; i < Count / 2; ++i) {
      zipped[2 * i] = zip_low(columns[i], columns[i + Count / 2]);
      zipped[2 * i + 1] = zip_high(columns[i], columns[i + Count / 2]);
    }
    BFBLAS_UNROLL
    for (int i = 0; i < Count; ++i) columns[i] = zipped[i];
  }
}

}  // namespace
}  // namespace bfblas
