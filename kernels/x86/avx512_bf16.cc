// AVX512-BF16. VDPBF16PS multiplies a pair of K values of one row, broadcast from where it lies, by 16 such pairs of B.
#include "kernels/generic/make_backend.h"
#include "kernels/x86/amx.h"
#include "kernels/x86/avx512_lanes.h"

namespace bfblas {
namespace {

struct Avx512Bf16 : Avx512Lanes {
  static constexpr int kMr = 1;
  static constexpr int kKr = 2;
  static constexpr int kElementBytes = 2;
  static constexpr int kUnitVectors = 1;
  static constexpr int kOperandRows = 1;
  static constexpr int kSumRows = 1;

  static constexpr int dot_columns(int rows) { return rows <= 3 ? 4 : 6; }

  static BFBLAS_INLINE void interleave(const Slice* slices, Floats* vectors) {
    vectors[0] = x86::zip_halves(slices[0], slices[1]);
  }
  static BFBLAS_INLINE void arrange(const Run* lines, Floats (*units)[1]) { transpose_pairs(lines, units); }

  static BFBLAS_INLINE Floats load_a(const char* from, int depth) {
    return as<Floats>(_mm512_set1_epi32(depth == 2 ? load<std::int32_t>(from) : load<bf16>(from)));
  }

  static BFBLAS_INLINE Floats dot_add(Floats sum, Floats a, Floats b) { return x86::vdpbf16ps(sum, a, b); }

  static BFBLAS_INLINE Floats multiply_add(Floats sum, Floats a, int /*lane*/, Floats b, int /*vector*/) {
    return x86::vdpbf16ps(sum, b, a);
  }
  static BFBLAS_INLINE Floats multiply_add_from(Floats sum, const char* a, Floats b) {
    return x86::vdpbf16ps(sum, b, a);
  }

  // The instruction ignores MXCSR, flushes denormals and quiets NaNs, just as the conversions require.
  template <Denormals D>
  static BFBLAS_INLINE Run round(Registers<Floats, 2> values) {
    constexpr int kDenormal = 0x20;
    if (D == Denormals::kKeep && !_kortestz_mask16_u8(_mm512_fpclass_ps_mask(values.at[0], kDenormal),
                                                      _mm512_fpclass_ps_mask(values.at[1], kDenormal))) [[unlikely]]
      return Avx512Lanes::round<D>(values);
    return as<Run>(_mm512_cvtne2ps_pbh(values.at[1], values.at[0]));
  }
};

// A few rows are bound by reading B. So they load whole cache lines of it, zip within 128-bit lanes, and put the
// columns back in order only in the sums, whose bits stay the same.
struct WholeLines : Avx512Bf16 {
  using Slice = Run;

  static constexpr int kNr = 32;
  static constexpr int kUnitVectors = 2;
  static constexpr int kRows = 6;

  static constexpr int most_rows(Form /*form*/) { return kRows; }
  static constexpr int tile_rows(const Block& /*block*/, Index /*panels*/) { return kRows; }
  static constexpr int most_panels(int rows, Form /*form*/) { return rows <= 3 ? 4 : 2; }

  static BFBLAS_INLINE void interleave(const Slice* slices, Floats* vectors) {
    const Run first = x86::in_register(slices[0]), second = x86::in_register(slices[1]);
    vectors[0] = as<Floats>(zip_low(first, second));
    vectors[1] = as<Floats>(zip_high(first, second));
  }

  static BFBLAS_INLINE Floats row_of(const Floats* sums, int /*row*/, int vector) {
    const Floats low = sums[vector & ~1], high = sums[vector | 1];
    return vector % 2 == 0 ? shuffle(low, high, [](int i) { return i / 8 * 4 + i / 4 % 2 * 16 + i % 4; })
                           : shuffle(low, high, [](int i) { return 8 + i / 8 * 4 + i / 4 % 2 * 16 + i % 4; });
  }
};

// Whole lines need enough columns to fill them, and enough of K to pay for reordering the sums.
void multiply_across(const Block& block) {
  const bool pays = block.m <= WholeLines::kRows && block.n > 2 * WholeLines::kNr && block.k >= WholeLines::kNr;
  pays ? multiply_tiles<WholeLines, Form::kAcross>(block) : multiply_tiles<Avx512Bf16, Form::kAcross>(block);
}

constexpr Kernel across_kernel() {
  Kernel kernel = tile_kernel<Avx512Bf16, Form::kAcross>({6, 64, 8}, {.a_along = 3, .a_across = 11, .b_across = 0.6},
                                                         {.most_m = 12, .most_tiny_m = 48});
  kernel.multiply = multiply_across;
  return kernel;
}

constexpr Kernel kKernels[] = {
    tile_kernel<Avx512Bf16, Form::kPacked>({6, 64, 2048},
                                           {.a_along = 3, .a_across = 11, .b_along = 8, .b_across = 3, .expand = 4}),
    across_kernel(),
    tile_kernel<Avx512Bf16, Form::kWeights>({8, 64, 2048}, {.a_along = 3}, {.most_m = 8}),
    tile_kernel<Avx512Bf16, Form::kCompressed>({8, 64, 2048}, {.a_along = 3, .b_across = 0.1}, {.most_m = 128}),
    narrow_kernel<Avx512Bf16>(18),
    shallow_kernel<Avx512Bf16>(12),
    dot_kernel<Avx512Bf16>(12, {.product = 1.25, .a_along = 3, .a_across = 11, .expand = 4, .sum = 90, .start_ns = 20}),
};

}  // namespace

extern constexpr Backend kAvx512Bf16Backend =
    make_backend<Avx512Bf16>("avx512bf16", kAvx512 | kAvx512Bf16, 250, 90, kKernels);

// On Sapphire Rapids, VDPBF16PS peaks at 115 GFLOPS.
extern constexpr Backend kAmxBackend = with_engine(kAvx512Bf16Backend, "amx", kAmx, 57, amx_kernel<Avx512Bf16>());

}  // namespace bfblas
