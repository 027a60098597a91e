// AVX512-BF16. VDPBF16PS multiplies a pair of K values of one row, broadcast from where it lies, by 16 such pairs of B.
#include "kernels/generic/make_backend.h"
#include "kernels/x86/intrinsics.h"

namespace bfblas {
namespace {

struct WholeLines;

struct Avx512Bf16 {
  using ThinAcross = WholeLines;
  using Floats = Vector<float, 64>;
  using Run = Vector<bf16, 64>;
  using Slice = Vector<bf16, 32>;
  using Piece = Floats;
  using SixteenWords = Vector<std::uint32_t, 64>;

  static constexpr int kGroup = 16;
  static constexpr int kDepth = 2;
  static constexpr int kElementBytes = 2;
  static constexpr int kGroupVectors = 1;
  static constexpr int kRunVectors = 1;
  static constexpr int kPanelRows = 1;
  static constexpr int kOperandRows = 1;
  static constexpr int kSumRows = 1;

  static constexpr int kMostRows = 16;
  static constexpr int kMostSums = 24;
  static constexpr int kUnroll = 1;
  static constexpr int kStreamsPerBase = 4;
  static constexpr int kDotRows = 4;

  static constexpr int tile_rows(const Block& block, Index groups) {
    // Rows a multiple of a page apart compete for the twelve ways of one set of L1.
    if (groups == 1 && block.a_stride % 4096 != 0) return 16;
    return groups <= 2 ? 12 : groups == 3 || block.m <= 8 ? 8 : 6;
  }
  static constexpr int most_groups(int rows, Form form) {
    return rows <= 3 && form == Form::kAcross ? 8 : lesser(4, kMostSums / rows);
  }
  static constexpr int dot_columns(int rows) { return rows <= 3 ? 4 : 6; }

  static BFBLAS_INLINE void interleave(const Slice* slices, Floats* vectors) {
    constexpr Run kZip = {0, 32, 1, 33, 2,  34, 3,  35, 4,  36, 5,  37, 6,  38, 7,  39,
                          8, 40, 9, 41, 10, 42, 11, 43, 12, 44, 13, 45, 14, 46, 15, 47};
#ifdef __clang__
    const auto wide = [&](int i) BFBLAS_LAMBDA { return _mm512_castsi256_si512(as<__m256i>(slices[i])); };
    vectors[0] = as<Floats>(_mm512_permutex2var_epi16(wide(0), as<__m512i>(kZip), wide(1)));
#else
    // As an intrinsic, g++ 12 copies both slices twice to widen them.
    vectors[0] = as<Floats>(kZip);
    asm("vpermi2w %g2, %g1, %0" : "+v"(vectors[0]) : "v"(slices[0]), "v"(slices[1]));
#endif
  }

  // A 16 by 16 transpose of pairs: two rounds within 128-bit lanes, then two of whole lanes.
  static BFBLAS_INLINE void arrange(const Run* lines, Floats (*units)[1]) {
    Floats a[16], b[16];
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) a[i] = as<Floats>(lines[i]);
    unzip_round<1>(a, b);
    unzip_round<2>(b, a);
    unzip_round<4>(a, b);
    unzip_round<8>(b, a);
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) units[i][0] = a[i];
  }

  static BFBLAS_INLINE void transpose(const Slice* slices, Run* lines) {
    Run pairs[16];
    Floats rows[16][1];
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) {
      interleave(slices + 2 * i, rows[i]);
      pairs[i] = as<Run>(rows[i][0]);
    }
    arrange(pairs, rows);
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) lines[i] = as<Run>(rows[i][0]);
  }

  static BFBLAS_INLINE Floats load_a(const char* from, int depth) {
    return as<Floats>(_mm512_set1_epi32(depth == 2 ? load<std::int32_t>(from) : load<bf16>(from)));
  }

  static BFBLAS_INLINE Floats dot_add(Floats sum, Floats a, Floats b) {
    asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
  }

  static BFBLAS_INLINE Floats multiply_add(Floats sum, Floats a, int /*lane*/, Floats b, int /*vector*/) {
    return dot_add(sum, b, a);
  }

  static BFBLAS_INLINE Floats multiply_add(Floats sum, const char* a, Floats b) {
    asm volatile("vdpbf16ps %1%{1to16%}, %2, %0" : "+v"(sum) : "m"(*reinterpret_cast<const char (*)[4]>(a)), "v"(b));
    return sum;
  }

  static BFBLAS_INLINE Floats row_of(const Floats* sums, int /*row*/, int vector) { return sums[vector]; }
  static BFBLAS_INLINE void spread(Run run, Floats* vectors) { vectors[0] = as<Floats>(run); }

  static BFBLAS_INLINE Floats add_pairs(Floats a, Floats b, int level) {
    return evens(a, b, level >= 2) + odds(a, b, level >= 2);
  }

  static BFBLAS_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static BFBLAS_INLINE Quad fma(Quad a, Quad b, Quad c) { return _mm_fmadd_ps(a, b, c); }

  static BFBLAS_INLINE Registers<Floats, 2> widen(Run values) {
    constexpr auto kUpperHalves = 0xaaaaaaaa;
    constexpr SixteenWords kFirst = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return {as<Floats>(_mm512_maskz_permutexvar_epi16(kUpperHalves, as<__m512i>(kFirst << 16), as<__m512i>(values))),
            as<Floats>(
                _mm512_maskz_permutexvar_epi16(kUpperHalves, as<__m512i>((kFirst + 16) << 16), as<__m512i>(values)))};
  }

  // The instruction ignores MXCSR, flushes denormals and quiets NaNs, just as the conversions require.
  static BFBLAS_INLINE Run round(Registers<Floats, 2> values) {
    return as<Run>(_mm512_cvtne2ps_pbh(values.at[1], values.at[0]));
  }

  // Bits that a float has no room for leave a trace in its last one. The rounding is fixed in the instruction.
  static BFBLAS_INLINE Floats narrow_to_odd(SixteenWords first, SixteenWords second) {
    const auto narrow = [](SixteenWords words) BFBLAS_LAMBDA {
      constexpr std::int64_t kLastKept = 1 << 29;
      const auto bits = as<__m512i>(words);
      const __mmask8 inexact = _mm512_test_epi64_mask(bits, _mm512_set1_epi64(kLastKept - 1));
      const __m512i traced = _mm512_mask_or_epi64(bits, inexact, bits, _mm512_set1_epi64(kLastKept));
      return _mm512_cvt_roundpd_ps(as<__m512d>(traced), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    };
    return _mm512_insertf32x8(_mm512_castps256_ps512(narrow(first)), narrow(second), 1);
  }

  static BFBLAS_INLINE void unzip(SixteenWords a, SixteenWords b, SixteenWords& even, SixteenWords& odd) {
    even = __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    odd = __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
  }

 private:
  // Every other 128-bit lane, or every other word within each lane, of a and then of b.
  static BFBLAS_INLINE Floats evens(Floats a, Floats b, bool lanes) {
    return lanes ? _mm512_shuffle_f32x4(a, b, 0x88) : _mm512_shuffle_ps(a, b, 0x88);
  }
  static BFBLAS_INLINE Floats odds(Floats a, Floats b, bool lanes) {
    return lanes ? _mm512_shuffle_f32x4(a, b, 0xdd) : _mm512_shuffle_ps(a, b, 0xdd);
  }

  template <int Distance>
  static BFBLAS_INLINE void unzip_round(const Floats* in, Floats* out) {
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) {
      if (i & Distance) continue;
      out[i] = evens(in[i], in[i + Distance], Distance >= 4);
      out[i + Distance] = odds(in[i], in[i + Distance], Distance >= 4);
    }
  }
};

// A few rows are bound by reading B. So they load whole cache lines of it, zip within 128-bit lanes, and put the
// columns back in order only in the sums, whose bits stay the same.
struct WholeLines : Avx512Bf16 {
  using Slice = Run;

  static constexpr int kGroup = 32;
  static constexpr int kGroupVectors = 2;
  static constexpr int kMostRows = 6;

  static constexpr int tile_rows(const Block& /*block*/, Index /*groups*/) { return kMostRows; }
  static constexpr int most_groups(int rows, Form /*form*/) { return rows <= 3 ? 4 : 2; }

  static BFBLAS_INLINE void interleave(const Slice* slices, Floats* vectors) {
    auto first = as<__m512i>(slices[0]), second = as<__m512i>(slices[1]);
    asm("" : "+v"(first), "+v"(second));  // or each would be loaded twice
    vectors[0] = as<Floats>(_mm512_unpacklo_epi16(first, second));
    vectors[1] = as<Floats>(_mm512_unpackhi_epi16(first, second));
  }

  static BFBLAS_INLINE Floats row_of(const Floats* sums, int /*row*/, int vector) {
    const Floats low = sums[vector & ~1], high = sums[vector | 1];
    return vector % 2 == 0
               ? __builtin_shufflevector(low, high, 0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23)
               : __builtin_shufflevector(low, high, 8, 9, 10, 11, 24, 25, 26, 27, 12, 13, 14, 15, 28, 29, 30, 31);
  }
};

}  // namespace

extern constexpr Backend kAvx512Bf16Backend = make_backend<Avx512Bf16>("avx512bf16", kAvx512Bf16,
                                                                       {.tile_rows = 6,
                                                                        .tile_columns = 64,
                                                                        .kc = 2048,
                                                                        .least_kc = 8,
                                                                        .in_place_rows = 12,
                                                                        .tiny_rows = 24,
                                                                        .dot_rows = 12,
                                                                        .multiply_adds_per_ns = 250,
                                                                        .pack_across = 3,
                                                                        .pack_along = 8,
                                                                        .read_across = 0.6,
                                                                        .read_along = 0,
                                                                        .dot = 1.25,
                                                                        .fold = 56,
                                                                        .scatter = 90});

}  // namespace bfblas
