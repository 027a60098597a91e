// NEON for cores without fast BF16: bf16 is widened to fp32, and FMLA takes each row of A from a lane.
#include "kernels/arm/lanes.h"
#include "kernels/arm/sme.h"
#include "kernels/generic/make_backend.h"

namespace bfblas {
namespace {

struct Neon : Fp32<NeonLanes, 4> {
  static constexpr int kOperandRows = 4;
  static constexpr int kUnroll = 4;
  static constexpr int kDotRows = 4;

  static constexpr int most_panels(int rows, Form form) {
    return rows <= 2 ? 4 : rows <= (reads_chunks(form) ? 4 : 6) ? 2 : 1;
  }
  static constexpr int dot_columns(int rows) { return rows <= 2 ? 8 : 4; }

  static BFBLAS_INLINE Floats load_a(const char* from, int /*depth*/) { return load<Floats>(from); }

  static BFBLAS_INLINE Floats multiply_add(Floats sum, Floats a, int lane, Floats b, int /*vector*/) {
    switch (lane) {
      case 0:
        return add_lane<0>(sum, a, b);
      case 1:
        return add_lane<1>(sum, a, b);
      case 2:
        return add_lane<2>(sum, a, b);
      default:
        return add_lane<3>(sum, a, b);
    }
  }

 private:
  template <int Lane>
  static BFBLAS_INLINE Floats add_lane(Floats sum, Floats a, Floats b) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(sum) : "w"(b), "w"(a), "i"(Lane));
    return sum;
  }
};

constexpr Kernel kKernels[] = {
    tile_kernel<Neon, Form::kPacked>({12, 8, 512},
                                     {.a_along = 3.5, .a_across = 2.5, .b_along = 3.5, .b_across = 2.5, .expand = 1}),
    tile_kernel<Neon, Form::kAcross>({12, 8, 16}, {.a_along = 3.5, .a_across = 2.5, .b_across = 1}, {.most_m = 24}),
    tile_kernel<Neon, Form::kWeights>({8, 8, 512}, {.a_along = 3.5, .b_across = 1}, {.most_m = 24}),
    tile_kernel<Neon, Form::kCompressed>({8, 8, 512}, {.a_along = 3.5, .b_across = 2}, {.most_m = 16}),
    narrow_kernel<Neon>(3),
    shallow_kernel<Neon>(2),
    dot_kernel<Neon>(8, {.product = 1.5, .a_along = 1, .a_across = 6.5, .expand = 2, .sum = 12}),
};

}  // namespace

extern constexpr Backend kNeonBackend = make_backend<Neon>("neon", kNeon, 25, 12, kKernels);

// For Apple's cores, from the M4.
extern constexpr Backend kSmeNeonBackend = with_engine(kNeonBackend, "sme", kSme, 59, kSmeKernel);

}  // namespace bfblas
