// AVX2 and FMA: bf16 is widened to fp32, and the main tile is 4 by 24.
#include "kernels/generic/make_backend.h"
#include "kernels/x86/intrinsics.h"

namespace bfblas {
namespace {

struct Avx2Lanes : EightWide<32> {
  using Sixteen = Vector<bf16, 32>;
  using EightWords = Vector<std::uint32_t, 32>;

  static BFBLAS_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static BFBLAS_INLINE Quad fma(Quad a, Quad b, Quad c) { return _mm_fmadd_ps(a, b, c); }

  static BFBLAS_INLINE Floats dot_add(Floats sum, Floats a, Floats b) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
  }

  static BFBLAS_INLINE Floats add_pairs(Floats a, Floats b, int level) {
    if (level < 2) return _mm256_hadd_ps(a, b);
    return _mm256_permute2f128_ps(a, b, 0x20) + _mm256_permute2f128_ps(a, b, 0x31);
  }

  static BFBLAS_INLINE void spread(Run run, Floats* vectors) {
    vectors[0] = as<Floats>(_mm256_slli_epi32(_mm256_cvtepu16_epi32(as<__m128i>(run)), 16));
  }

  // Packing and unpacking stay within 128-bit lanes, so the middle quarters of the bf16 register change places.
  static BFBLAS_INLINE Registers<Floats, 2> widen(Sixteen values) {
    const __m256i crossed = _mm256_permute4x64_epi64(as<__m256i>(values), 0xd8);
    return {as<Floats>(_mm256_unpacklo_epi16(__m256i{}, crossed)),
            as<Floats>(_mm256_unpackhi_epi16(__m256i{}, crossed))};
  }

  static BFBLAS_INLINE Sixteen round(Registers<Floats, 2> values) {
    const auto pack = [](EightWords a, EightWords b)
                          BFBLAS_LAMBDA { return as<Sixteen>(_mm256_packus_epi32(as<__m256i>(a), as<__m256i>(b))); };
    const auto a = as<EightWords>(values.at[0]), b = as<EightWords>(values.at[1]);
    const Sixteen crossed = round_halves(pack(a >> 16, b >> 16), pack(a & 0xffff, b & 0xffff));
    return as<Sixteen>(_mm256_permute4x64_epi64(as<__m256i>(crossed), 0xd8));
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
  static constexpr int kDotRows = 3;

  static constexpr int tile_rows(const Block& /*block*/, Index groups) { return groups == 1 ? 8 : 4; }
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
                                                            .least_kc = 8,
                                                            .in_place_rows = 12,
                                                            .tiny_rows = 12,
                                                            .dot_rows = 16,
                                                            .multiply_adds_per_ns = 55,
                                                            .pack_across = 2.5,
                                                            .pack_along = 5,
                                                            .read_across = 0.5,
                                                            .read_along = 0,
                                                            .dot = 1.15,
                                                            .fold = 40,
                                                            .scatter = 24});

}  // namespace bfblas
