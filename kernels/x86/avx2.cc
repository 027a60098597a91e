// AVX2 and FMA: bf16 is widened to fp32, and the main tile is 4 by 24.
#include "kernels/generic/make_backend.h"
#include "kernels/x86/intrinsics.h"

namespace bfblas {
namespace {

struct Avx2Lanes : EightWide<32> {
  using EightWords = Vector<std::uint32_t, 32>;

  static BFBLAS_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

  static BFBLAS_INLINE Floats dot_add(Floats sum, Floats a, Floats b) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
  }

  static BFBLAS_INLINE Floats add_pairs(Floats a, Floats b, int level) {
    if (level < 2) return _mm256_hadd_ps(a, b);
    return _mm256_permute2f128_ps(a, b, 0x20) + _mm256_permute2f128_ps(a, b, 0x31);
  }

  static BFBLAS_INLINE Floats widen(Eight values) {
    return as<Floats>(_mm256_slli_epi32(_mm256_cvtepu16_epi32(as<__m128i>(values)), 16));
  }

  static BFBLAS_INLINE void spread(Run run, Floats* vectors) { vectors[0] = widen(run); }

  static BFBLAS_INLINE Eight round(Floats values) {
    const auto words = as<__m256i>(round_upper_halves(as<EightWords>(values)) >> 16);
    return as<Eight>(_mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
  }

  static BFBLAS_INLINE void unzip(EightWords a, EightWords b, EightWords& even, EightWords& odd) {
    even = __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14);
    odd = __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15);
  }
};

struct Avx2 : Fp32<Avx2Lanes> {
  static constexpr int kMostRows = 8;
  static constexpr int kMostSums = 12;
  static constexpr int kUnroll = 2;
  static constexpr int kStreamsPerBase = 1;
  static constexpr int kDotUnroll = 1;
  static constexpr int kDotRows = 3;

  static constexpr int tile_rows(Index /*m*/, Index groups) { return groups == 1 ? 8 : 4; }
  static constexpr int most_groups(int rows, Form /*form*/) {
    return rows == 1 ? 8 : rows == 2 ? 4 : rows <= 4 ? 3 : 1;
  }
  static constexpr int dot_columns(int rows) { return rows == 1 ? 8 : 4; }
};

}  // namespace

extern constexpr Backend kAvx2Backend = make_backend<Avx2>("avx2", kAvx2,
                                                           {.tile_rows = 4,
                                                            .tile_columns = 24,
                                                            .kc = 384,
                                                            .least_kc = 32,
                                                            .in_place_rows = 12,
                                                            .dot_rows = 24,
                                                            .multiply_adds_per_ns = 55,
                                                            .pack_across = 2.5,
                                                            .pack_along = 5,
                                                            .read_across = 0.5,
                                                            .read_along = 0,
                                                            .dot = 1.15,
                                                            .fold = 40,
                                                            .scatter = 24});

}  // namespace bfblas
