// NEON for cores without fast BF16: bf16 is widened to fp32, and FMLA takes each row of A from a lane.
#include "kernels/arm/lanes.h"
#include "kernels/generic/make_backend.h"

namespace bfblas {
namespace {

struct Neon : Fp32<NeonLanes> {
  static constexpr int kOperandRows = 4;
  static constexpr int kUnroll = 4;
  static constexpr int kDotRows = 4;

  static constexpr int most_groups(int rows, Form /*form*/) { return rows <= 2 ? 4 : rows <= 6 ? 2 : 1; }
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

}  // namespace

extern constexpr Backend kNeonBackend = make_backend<Neon>("neon", kNeon,
                                                           {.tile_rows = 12,
                                                            .tile_columns = 8,
                                                            .kc = 512,
                                                            .least_kc = 16,
                                                            .in_place_rows = 24,
                                                            .tiny_rows = 24,
                                                            .dot_rows = 8,
                                                            .multiply_adds_per_ns = 25,
                                                            .pack_across = 2.5,
                                                            .pack_along = 4,
                                                            .read_across = 1,
                                                            .read_along = 0,
                                                            .dot = 1.5,
                                                            .fold = 12,
                                                            .scatter = 12});

}  // namespace bfblas
