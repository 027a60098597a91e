// Operations that an instruction set inherits unless it has better ones. make_backend.h describes each of them.
#pragma once

#include "kernels/generic/convert.h"

namespace bfblas {
namespace {

// Groups of eight lines, and runs of eight values, in vectors of Bytes.
template <int Bytes>
struct EightWide {
  using Floats = Vector<float, Bytes>;
  using Run = Eight;
  using Slice = Eight;
  using Piece = Eight;
  static constexpr int kGroup = 8;

  static BFBLAS_INLINE void transpose(const Slice* slices, Run* lines) { zip_all<8>(slices, lines); }
};

// What 128-bit vectors do well in plain C++.
struct FourLanes : EightWide<16> {
  using FourWords = Vector<std::uint32_t, 16>;

  static BFBLAS_INLINE Registers<Floats, 2> widen(Eight values) {
    return {as<Floats>(zip_low(Eight{}, values)), as<Floats>(zip_high(Eight{}, values))};
  }

  static BFBLAS_INLINE Eight upper_halves(Registers<Floats, 2> values) {
    return __builtin_shufflevector(as<Eight>(values.at[0]), as<Eight>(values.at[1]), 1, 3, 5, 7, 9, 11, 13, 15);
  }

  static BFBLAS_INLINE Eight round(Registers<Floats, 2> values) {
    const auto a = as<Eight>(values.at[0]), b = as<Eight>(values.at[1]);
    return round_halves(upper_halves(values), __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14));
  }

  static BFBLAS_INLINE void unzip(FourWords a, FourWords b, FourWords& even, FourWords& odd) {
    even = __builtin_shufflevector(a, b, 0, 2, 4, 6);
    odd = __builtin_shufflevector(a, b, 1, 3, 5, 7);
  }

  static BFBLAS_INLINE void spread(Run run, Floats* vectors) {
    const auto floats = widen(run);
    vectors[0] = floats.at[0];
    vectors[1] = floats.at[1];
  }
};

// Weights for a backend that computes in fp32: its panels of B, but still in bf16.
struct NarrowPanels : EightWide<16> {
  static constexpr int kDepth = 1;
  static constexpr int kGroupVectors = 1;
  static constexpr int kElementBytes = 2;

  static BFBLAS_INLINE void interleave(const Slice* slices, Floats* vectors) { vectors[0] = as<Floats>(slices[0]); }

  static BFBLAS_INLINE void arrange(const Run* lines, Floats (*units)[1]) {
    Slice slices[8];
    transpose(lines, slices);
    BFBLAS_UNROLL
    for (int l = 0; l < 8; ++l) interleave(slices + l, units[l]);
  }
};

// A backend that widens bf16 and multiplies in fp32. Base supplies spread().
template <class Base>
struct Fp32 : Base {
  using Floats = typename Base::Floats;
  static constexpr int kDepth = 1;
  static constexpr int kElementBytes = 4;
  static constexpr int kGroupVectors = 32 / sizeof(Floats);
  static constexpr int kRunVectors = kGroupVectors;
  static constexpr int kPanelRows = 4;
  static constexpr int kOperandRows = 1;
  static constexpr int kSumRows = 1;

  static BFBLAS_INLINE void interleave(const Eight* slices, Floats* vectors) { Base::spread(slices[0], vectors); }

  static BFBLAS_INLINE void arrange(const Eight* lines, Floats (*units)[kGroupVectors]) {
    Eight slices[8];
    Base::transpose(lines, slices);
    BFBLAS_UNROLL
    for (int l = 0; l < 8; ++l) interleave(slices + l, units[l]);
  }

  static BFBLAS_INLINE Floats load_a(const char* from, int /*depth*/) { return splat<Floats>(load<float>(from)); }

  static BFBLAS_INLINE Floats multiply_add(Floats sum, Floats a, int /*lane*/, Floats b, int /*vector*/) {
    return Base::dot_add(sum, a, b);
  }

  static BFBLAS_INLINE Floats row_of(const Floats* sums, int /*row*/, int vector) { return sums[vector]; }
};

}  // namespace
}  // namespace bfblas
