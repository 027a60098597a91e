// What the two Arm backends share.
#pragma once

#include <arm_neon.h>

#include "kernels/generic/defaults.h"

namespace bfblas {
namespace {

struct NeonLanes : FourLanes {
  static constexpr int kRegisters = 32;
  static constexpr int kMostSums = 24;
  static constexpr int kStreamsPerBase = 1;

  static constexpr int most_rows(Form form) { return reads_chunks(form) ? 8 : 12; }
  static constexpr int tile_rows(const Block& /*block*/, Index /*panels*/) { return 12; }

  static BFBLAS_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  static BFBLAS_INLINE Floats add_pairs(Floats a, Floats b, int /*level*/) { return vpaddq_f32(a, b); }

  static BFBLAS_INLINE SixteenBytes look_up(SixteenBytes table, SixteenBytes indices) {
    return vqtbl1q_u8(table, indices);
  }

  // FCVTXN rounds to odd whatever the rounding mode is.
  static BFBLAS_INLINE Floats narrow_to_odd(FourWords first, FourWords second) {
    return vcvtx_high_f32_f64(vcvtx_f32_f64(as<float64x2_t>(first)), as<float64x2_t>(second));
  }

  // As an intrinsic, g++ 12 moves the loads ahead of the arithmetic until the tile spills.
  static BFBLAS_INLINE Floats dot_add(Floats sum, Floats a, Floats b) {
    asm volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
  }
};

}  // namespace
}  // namespace bfblas
