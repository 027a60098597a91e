// Compiler vector types, and the few operations on them that every backend shares.
#pragma once

#include <utility>

#include "kernels/generic/scalar.h"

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

// Whether it multiplies in fp32.
template <class Isa>
constexpr bool kWidens = Isa::kElementBytes == 4;

template <class V>
constexpr int kElements = sizeof(V) / sizeof(V{}[0]);

template <class Pick, class V, int... I>
BFBLAS_INLINE V shuffle_each(V a, V b, std::integer_sequence<int, I...> /*elements*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Pick{}(I)...);
#else
  constexpr decltype(a == b) kPicks = {Pick{}(I)...};
  return __builtin_shuffle(a, b, kPicks);
#endif
}

// Element i of the result is element pick(i) of a followed by b.
template <class V, class Pick>
BFBLAS_INLINE V shuffle(V a, V b, Pick /*pick*/) {
  return shuffle_each<Pick>(a, b, std::make_integer_sequence<int, kElements<V>>{});
}

template <class V>
BFBLAS_INLINE V evens(V a, V b) {
  return shuffle(a, b, [](int i) { return 2 * i; });
}
template <class V>
BFBLAS_INLINE V odds(V a, V b) {
  return shuffle(a, b, [](int i) { return 2 * i + 1; });
}

// Alternates the low or the high elements of a and b, within each 128-bit lane.
template <int Half, class V>
BFBLAS_INLINE V zip(V a, V b) {
  return shuffle(a, b, [](int i) {
    constexpr int kInLane = 16 * kElements<V> / sizeof(V);
    return i / kInLane * kInLane + Half * kInLane / 2 + i % kInLane / 2 + i % 2 * kElements<V>;
  });
}
template <class V>
BFBLAS_INLINE V zip_low(V a, V b) {
  return zip<0>(a, b);
}
template <class V>
BFBLAS_INLINE V zip_high(V a, V b) {
  return zip<1>(a, b);
}

// 0, 1, 2, ...
template <class V>
BFBLAS_INLINE V iota() {
  return []<int... I>(std::integer_sequence<int, I...>)
             BFBLAS_LAMBDA { return V{I...}; }(std::make_integer_sequence<int, kElements<V>>{});
}

template <class V>
BFBLAS_INLINE V high_nibbles(V bytes) {
#ifdef __x86_64__
  return as<V>(as<Vector<std::uint16_t, sizeof(V)>>(bytes) >> 4) & 15;  // x86 cannot shift single bytes
#else
  return bytes >> 4;
#endif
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

// Whether a load from a base plus an index costs no more than one from a base plus a constant.
#ifdef __aarch64__
constexpr bool kIndexingIsFree = false;
#else
constexpr bool kIndexingIsFree = true;
#endif

using Quad = Vector<float, 16>;
using Eight = Vector<bf16, 16>;

// Within each 128-bit lane, turns Count rows into columns of Count values, one after another.
template <int Count, class V>
BFBLAS_INLINE void zip_all(const V* rows, V* columns) {
  BFBLAS_UNROLL
  for (int i = 0; i < Count; ++i) columns[i] = rows[i];
  BFBLAS_UNROLL
  for (int round = 0; round < __builtin_ctz(Count); ++round) {
    V zipped[Count];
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
