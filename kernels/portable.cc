// Plain C++ on the compiler's vector types, for any little-endian CPU.
#include "kernels/generic/make_backend.h"

namespace bfblas {
namespace {

struct PortableLanes : FourLanes {
  static BFBLAS_INLINE Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
  static BFBLAS_INLINE Floats dot_add(Floats sum, Floats a, Floats b) { return fma(a, b, sum); }

  static BFBLAS_INLINE Floats add_pairs(Floats a, Floats b, int /*level*/) { return evens(a, b) + odds(a, b); }

  static BFBLAS_INLINE SixteenBytes look_up(SixteenBytes table, SixteenBytes indices) {
    const auto entries = as<Registers<std::uint8_t, 16>>(table);
    SixteenBytes found = {};
    BFBLAS_UNROLL
    for (int i = 0; i < 16; ++i) found[i] = entries.at[indices[i]];
    return found;
  }
};

struct Portable : Fp32<PortableLanes, 4> {
  static constexpr int kRegisters = 16;
  static constexpr int kMostSums = 8;
  static constexpr int kUnroll = 1;
  static constexpr int kStreamsPerBase = 1;
  static constexpr int kDotRows = 2;

  static constexpr int most_rows(Form /*form*/) { return 4; }
  static constexpr int tile_rows(const Block& /*block*/, Index /*panels*/) { return 4; }
  static constexpr int most_panels(int rows, Form form) { return rows <= 2 && form != Form::kCompressed ? 2 : 1; }
  static constexpr int dot_columns(int /*rows*/) { return 4; }
};

constexpr Kernel kKernels[] = {
    tile_kernel<Portable, Form::kPacked>({4, 8, 256},
                                         {.a_along = 3, .a_across = 1.5, .b_along = 3, .b_across = 1.5, .expand = 5}),
    tile_kernel<Portable, Form::kAcross>({4, 8, 8}, {.a_along = 3, .a_across = 1.5, .b_across = 0.5}, {.most_m = 8}),
    tile_kernel<Portable, Form::kWeights>({4, 8, 256}, {.a_along = 3, .b_across = 0.5}, {.most_m = 8}),
    tile_kernel<Portable, Form::kCompressed>({4, 8, 256}, {.a_along = 3, .b_across = 5.5}, {.most_m = 4}),
    narrow_kernel<Portable>(2),
    shallow_kernel<Portable>(1),
    dot_kernel<Portable>(8, {.product = 1.3, .a_along = 0.5, .a_across = 4.5, .expand = 5, .sum = 12}),
};

}  // namespace

extern constexpr Backend kPortableBackend = make_backend<Portable>("portable", 0, 20, 10, kKernels);

}  // namespace bfblas
