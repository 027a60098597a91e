// AVX2 and FMA: bf16 is widened to fp32, and the main tile is 4 by 24.
#include "kernels/generic/make_backend.h"
#include "kernels/x86/intrinsics.h"

namespace bfblas {
namespace {

struct Avx2Lanes : EightWide<32> {
  using Sixteen = Vector<bf16, 32>;
  using ThirtyTwoBytes = Vector<std::uint8_t, 32>;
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

  static BFBLAS_INLINE ThirtyTwoBytes in_every_lane(SixteenBytes table) {
    return as<ThirtyTwoBytes>(_mm256_broadcastsi128_si256(as<__m128i>(table)));
  }
  static BFBLAS_INLINE ThirtyTwoBytes look_up(ThirtyTwoBytes table, ThirtyTwoBytes indices) {
    return as<ThirtyTwoBytes>(_mm256_shuffle_epi8(as<__m256i>(table), as<__m256i>(indices)));
  }

  static BFBLAS_INLINE Sixteen join(Eight low, Eight high) {
    return as<Sixteen>(_mm256_set_m128i(as<__m128i>(high), as<__m128i>(low)));
  }

  static BFBLAS_INLINE void widen_slice(Slice slice, Floats* vectors) {
    vectors[0] = as<Floats>(_mm256_slli_epi32(_mm256_cvtepu16_epi32(as<__m128i>(slice)), 16));
  }

  // Lines four apart share a register, so no shuffle has to cross its 128-bit lanes.
  static BFBLAS_INLINE void transpose_pairs(const Run* lines, EightWords (*pairs)[1]) {
    EightWords words[4];
    BFBLAS_UNROLL
    for (int i = 0; i < 4; ++i) words[i] = as<EightWords>(join(lines[i], lines[i + 4]));
    zip_all<4>(words, words);
    BFBLAS_UNROLL
    for (int i = 0; i < 4; ++i) pairs[i][0] = words[i];
  }

  // Packing and unpacking stay within 128-bit lanes, so the middle quarters of the bf16 register change places.
  static BFBLAS_INLINE Registers<Floats, 2> widen(Sixteen values) {
    const __m256i crossed = _mm256_permute4x64_epi64(as<__m256i>(values), 0xd8);
    return {as<Floats>(_mm256_unpacklo_epi16(__m256i{}, crossed)),
            as<Floats>(_mm256_unpackhi_epi16(__m256i{}, crossed))};
  }

  template <Denormals D>
  static BFBLAS_INLINE Sixteen round(Registers<Floats, 2> values) {
    const auto pack = [](EightWords a, EightWords b)
                          BFBLAS_LAMBDA { return as<Sixteen>(_mm256_packus_epi32(as<__m256i>(a), as<__m256i>(b))); };
    const auto a = as<EightWords>(values.at[0]), b = as<EightWords>(values.at[1]);
    const Sixteen crossed = round_halves<D>(pack(a >> 16, b >> 16), pack(a & 0xffff, b & 0xffff));
    return as<Sixteen>(_mm256_permute4x64_epi64(as<__m256i>(crossed), 0xd8));
  }
};

template <int Mr>
struct Avx2 : Fp32<Avx2Lanes, Mr> {
  static constexpr int kRegisters = 16;
  static constexpr int kMostSums = 12;
  static constexpr int kUnroll = 2;
  static constexpr int kStreamsPerBase = 1;
  static constexpr int kDotRows = 3;

  static constexpr int most_rows(Form form) { return reads_chunks(form) ? 4 : 8; }
  static constexpr int tile_rows(const Block& /*block*/, Index panels) {
    return panels == 1 ? 8 : Mr == 1 && (panels == 2 || panels == 4) ? 6 : 4;
  }
  static constexpr int most_panels(int rows, Form form) {
    if (reads_chunks(form)) return rows == 1 ? 6 : rows == 2 ? 4 : 2;
    return rows == 1 ? 8 : rows == 2 ? 4 : rows <= 4 ? 3 : rows <= 6 ? 2 : 1;
  }
  static constexpr int dot_columns(int rows) { return rows == 1 ? 8 : 4; }
};

// A tile broadcasts each value of A, from wherever it is. So A is packed in whichever way needs no transposing: as rows
// if it lies along K, and as panels of four rows if it lies across.
using Rows = Avx2<1>;
using Quads = Avx2<4>;

constexpr Kernel kKernels[] = {
    tile_kernel<Rows, Form::kPacked>({4, 24, 384},
                                     {.a_along = 2, .a_across = 7, .b_along = 3.5, .b_across = 2.5, .expand = 1}),
    tile_kernel<Quads, Form::kPacked>({4, 24, 384},
                                      {.a_along = 6, .a_across = 3, .b_along = 3.5, .b_across = 2.5, .expand = 1}),
    tile_kernel<Rows, Form::kAcross>({4, 24, 8}, {.a_along = 2, .a_across = 7, .b_across = 0.5},
                                     {.most_m = 12, .most_tiny_m = 24}),
    tile_kernel<Rows, Form::kWeights>({4, 24, 384}, {.a_along = 2, .b_across = 0.7}, {.most_m = 16}),
    tile_kernel<Rows, Form::kCompressed>({4, 24, 384}, {.a_along = 2, .b_across = 0.2}, {.most_m = 12}),
    narrow_kernel<Rows>(4),
    shallow_kernel<Rows>(2),
    dot_kernel<Rows>(16, {.product = 1.15, .a_along = 1, .a_across = 6, .expand = 2, .sum = 40}),
};

}  // namespace

extern constexpr Backend kAvx2Backend = make_backend<Rows>("avx2", kAvx2, 55, 24, kKernels);

}  // namespace bfblas
