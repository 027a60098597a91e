// AVX-512 without a fast VDPBF16PS: bf16 is widened to fp32, and the main tile is 6 by 64.
#include "kernels/generic/make_backend.h"
#include "kernels/x86/avx512_lanes.h"

namespace bfblas {
namespace {

struct Widening : Avx512Lanes {
  static BFBLAS_INLINE Floats dot_add(Floats sum, Floats a, Floats b) { return x86::vfmadd(sum, a, b); }

  static BFBLAS_INLINE Slice slice_of(Run run, int first) {
    return as<Slice>(first == 0 ? _mm512_castsi512_si256(as<__m512i>(run))
                                : _mm512_extracti64x4_epi64(as<__m512i>(run), 1));
  }
  static BFBLAS_INLINE void widen_slice(Slice slice, Floats* vectors) {
    vectors[0] = as<Floats>(as<SixteenWords>(_mm512_cvtepu16_epi32(as<__m256i>(slice))) << 16);
  }
};

struct Avx512 : Fp32<Widening, 1> {
  static constexpr int dot_columns(int /*rows*/) { return 4; }

  static BFBLAS_INLINE Floats multiply_add_from(Floats sum, const char* a, Floats b) { return x86::vfmadd(sum, b, a); }
};

constexpr Kernel kKernels[] = {
    tile_kernel<Avx512, Form::kPacked>({6, 64, 512},
                                       {.a_along = 3, .a_across = 6, .b_along = 5, .b_across = 3, .expand = 1}),
    tile_kernel<Avx512, Form::kAcross>({6, 64, 8}, {.a_along = 3, .a_across = 6, .b_across = 0.8},
                                       {.most_m = 12, .most_tiny_m = 24}),
    tile_kernel<Avx512, Form::kWeights>({8, 64, 512}, {.a_along = 3, .b_across = 0.8}, {.most_m = 24}),
    tile_kernel<Avx512, Form::kCompressed>({8, 64, 512}, {.a_along = 3, .b_across = 1.5}, {.most_m = 16}),
    narrow_kernel<Avx512>(8),
    shallow_kernel<Avx512>(5),
    dot_kernel<Avx512>(12, {.product = 1.3, .a_along = 1.5, .a_across = 5, .expand = 2, .sum = 30}),
};

}  // namespace

extern constexpr Backend kAvx512Backend = make_backend<Avx512>("avx512", kAvx512, 110, 45, kKernels);

}  // namespace bfblas
