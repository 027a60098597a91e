// Operations that an instruction set inherits unless it has better ones. make_backend.h describes each of them.
#pragma once

#include "kernels/generic/convert.h"

namespace bfblas {
namespace {

// Panels of eight lines, and runs of eight values, in vectors of Bytes.
template <int Bytes>
struct EightWide {
  using Floats = Vector<float, Bytes>;
  using Run = Eight;
  using Slice = Eight;
  using UnitOfA = Eight;
  using SixteenBytes = Vector<std::uint8_t, 16>;
  static constexpr int kNr = 8;

  static BFBLAS_INLINE Slice slice_of(Run run, int /*first*/) { return run; }
  static BFBLAS_INLINE void transpose(const Slice* slices, Run* lines) { zip_all<8>(slices, lines); }
};

// What 128-bit vectors do well in plain C++.
struct FourLanes : EightWide<16> {
  using FourWords = Vector<std::uint32_t, 16>;

  static BFBLAS_INLINE Registers<Floats, 2> widen(Eight values) {
    return {as<Floats>(zip_low(Eight{}, values)), as<Floats>(zip_high(Eight{}, values))};
  }

  static BFBLAS_INLINE Eight upper_halves(Registers<Floats, 2> values) {
    return odds(as<Eight>(values.at[0]), as<Eight>(values.at[1]));
  }

  template <Denormals D>
  static BFBLAS_INLINE Eight round(Registers<Floats, 2> values) {
    const auto a = as<Eight>(values.at[0]), b = as<Eight>(values.at[1]);
    return round_halves<D>(odds(a, b), evens(a, b));
  }

  static BFBLAS_INLINE SixteenBytes in_every_lane(SixteenBytes table) { return table; }

  static BFBLAS_INLINE void widen_slice(Slice slice, Floats* vectors) {
    const auto floats = widen(slice);
    vectors[0] = floats.at[0];
    vectors[1] = floats.at[1];
  }

  // Eight runs to four units of pairs.
  static BFBLAS_INLINE void transpose_pairs(const Run* lines, FourWords (*pairs)[2]) {
    BFBLAS_UNROLL
    for (int v = 0; v < 2; ++v) {
      FourWords words[4];
      BFBLAS_UNROLL
      for (int i = 0; i < 4; ++i) words[i] = as<FourWords>(lines[4 * v + i]);
      zip_all<4>(words, words);
      BFBLAS_UNROLL
      for (int i = 0; i < 4; ++i) pairs[i][v] = words[i];
    }
  }
};

// An instruction set that widens bf16 and multiplies in fp32. Base supplies widen_slice and transpose_pairs.
template <class Base, int Mr>
struct Fp32 : Base {
  using Floats = typename Base::Floats;
  static constexpr int kMr = Mr;
  static constexpr int kKr = 1;
  static constexpr int kElementBytes = 4;
  static constexpr int kUnitVectors = Base::kNr / kLanes<Base>;
  static constexpr int kOperandRows = 1;
  static constexpr int kSumRows = 1;

  static BFBLAS_INLINE void interleave(const typename Base::Slice* slices, Floats* vectors) {
    Base::widen_slice(slices[0], vectors);
  }

  static BFBLAS_INLINE void arrange(const typename Base::Run* lines, Floats (*units)[kUnitVectors]) {
    Words<Base> pairs[kRun<Base> / 2][kUnitVectors];
    Base::transpose_pairs(lines, pairs);
    BFBLAS_UNROLL
    for (int l = 0; l < kRun<Base>; ++l) {
      BFBLAS_UNROLL
      for (int v = 0; v < kUnitVectors; ++v) units[l][v] = widen_half<Base>(pairs[l / 2][v], l % 2);
    }
  }

  static BFBLAS_INLINE Floats load_a(const char* from, int /*depth*/) { return splat<Floats>(load<float>(from)); }

  static BFBLAS_INLINE Floats multiply_add(Floats sum, Floats a, int /*lane*/, Floats b, int /*vector*/) {
    return Base::dot_add(sum, a, b);
  }

  static BFBLAS_INLINE Floats row_of(const Floats* sums, int /*row*/, int vector) { return sums[vector]; }
};

}  // namespace
}  // namespace bfblas
