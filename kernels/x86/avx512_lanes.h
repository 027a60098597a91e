// What the AVX-512 backends share. Panels have 16 lines, and a tile broadcasts each row of A from where it lies.
#pragma once

#include "kernels/generic/convert.h"
#include "kernels/x86/intrinsics.h"

namespace bfblas {
namespace {

struct Avx512Lanes {
  using Floats = Vector<float, 64>;
  using Run = Vector<bf16, 64>;
  using Slice = Vector<bf16, 32>;
  using UnitOfA = Floats;
  using SixteenWords = Vector<std::uint32_t, 64>;
  using SixtyFourBytes = Vector<std::uint8_t, 64>;

  static constexpr int kNr = 16;
  static constexpr int kRegisters = 32;
  static constexpr int kMostSums = 24;
  static constexpr int kUnroll = 1;
  static constexpr int kStreamsPerBase = 4;
  static constexpr int kDotRows = 4;

  static constexpr int most_rows(Form form) { return reads_chunks(form) ? 8 : 16; }
  static constexpr int tile_rows(const Block& block, Index panels) {
    // Rows a multiple of a page apart compete for the twelve ways of one set of L1.
    if (panels == 1 && block.a_stride % 4096 != 0) return 16;
    return panels <= 2 ? 12 : panels == 3 || block.m <= 8 ? 8 : 6;
  }
  static constexpr int most_panels(int rows, Form form) {
    if (reads_chunks(form)) return rows <= 4 ? 4 : 2;
    return rows <= 3 && form == Form::kAcross ? 8 : lesser(4, kMostSums / rows);
  }

  // A 16 by 16 transpose of pairs: two rounds within 128-bit lanes, then two of whole lanes.
  template <class V>
  static BFBLAS_INLINE void transpose_pairs(const Run* lines, V (*pairs)[1]) {
    Floats a[16], b[16];
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) a[i] = as<Floats>(lines[i]);
    unzip_round<1>(a, b);
    unzip_round<2>(b, a);
    unzip_round<4>(a, b);
    unzip_round<8>(b, a);
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) pairs[i][0] = as<V>(a[i]);
  }

  static BFBLAS_INLINE void transpose(const Slice* slices, Run* lines) {
    Run pairs[16], rows[16][1];
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) pairs[i] = as<Run>(x86::zip_halves(slices[2 * i], slices[2 * i + 1]));
    transpose_pairs(pairs, rows);
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) lines[i] = rows[i][0];
  }

  static BFBLAS_INLINE Floats row_of(const Floats* sums, int /*row*/, int vector) { return sums[vector]; }

  static BFBLAS_INLINE Floats add_pairs(Floats a, Floats b, int level) {
    return every_other<0>(a, b, level >= 2) + every_other<1>(a, b, level >= 2);
  }

  static BFBLAS_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static BFBLAS_INLINE Quad fma(Quad a, Quad b, Quad c) { return _mm_fmadd_ps(a, b, c); }

  static BFBLAS_INLINE SixtyFourBytes in_every_lane(Vector<std::uint8_t, 16> table) {
    return as<SixtyFourBytes>(_mm512_broadcast_i32x4(as<__m128i>(table)));
  }
  static BFBLAS_INLINE SixtyFourBytes look_up(SixtyFourBytes table, SixtyFourBytes indices) {
    return as<SixtyFourBytes>(_mm512_shuffle_epi8(as<__m512i>(table), as<__m512i>(indices)));
  }

  static BFBLAS_INLINE Registers<Floats, 2> widen(Run values) {
    const auto from = [&](std::uint32_t first) BFBLAS_LAMBDA {
      constexpr auto kUpperHalves = 0xaaaaaaaa;
      const auto picks = as<__m512i>((iota<SixteenWords>() + first) << 16);
      return as<Floats>(_mm512_maskz_permutexvar_epi16(kUpperHalves, picks, as<__m512i>(values)));
    };
    return {from(0), from(16)};
  }

  template <Denormals D>
  static BFBLAS_INLINE Run round(Registers<Floats, 2> values) {
    const auto a = as<Run>(values.at[0]), b = as<Run>(values.at[1]);
    return round_halves<D>(odds(a, b), evens(a, b));
  }

  // Bits that a float has no room for leave a trace in its last one. The rounding is fixed in the instruction.
  static BFBLAS_INLINE Floats narrow_to_odd(SixteenWords first, SixteenWords second) {
    const auto narrow = [](SixteenWords words) BFBLAS_LAMBDA {
      constexpr std::int64_t kLastKept = 1 << 29;
      const auto bits = as<Vector<std::int64_t, 64>>(words);
      const auto traced = (bits & (kLastKept - 1)) != 0 ? bits | kLastKept : bits;
      return _mm512_cvt_roundpd_ps(as<__m512d>(traced), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    };
    return _mm512_insertf32x8(_mm512_castps256_ps512(narrow(first)), narrow(second), 1);
  }

 private:
  // Every other 128-bit lane, or every other word within each lane, of a and then of b.
  template <int First>
  static BFBLAS_INLINE Floats every_other(Floats a, Floats b, bool lanes) {
    constexpr int kPicks = First == 0 ? 0x88 : 0xdd;
    return lanes ? _mm512_shuffle_f32x4(a, b, kPicks) : _mm512_shuffle_ps(a, b, kPicks);
  }

  template <int Distance>
  static BFBLAS_INLINE void unzip_round(const Floats* in, Floats* out) {
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) {
      if (i & Distance) continue;
      out[i] = every_other<0>(in[i], in[i + Distance], Distance >= 4);
      out[i + Distance] = every_other<1>(in[i], in[i + Distance], Distance >= 4);
    }
  }
};

}  // namespace
}  // namespace bfblas
