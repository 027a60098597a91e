// Plain C++ on the compiler's vector types, for any little-endian CPU.
#include "kernels/generic/make_backend.h"

namespace bfblas {
namespace {

struct PortableLanes : FourLanes {
  static BFBLAS_INLINE Floats fma(Floats a, Floats b, Floats c) { return a * b + c; }
  static BFBLAS_INLINE Floats dot_add(Floats sum, Floats a, Floats b) { return fma(a, b, sum); }

  static BFBLAS_INLINE Floats add_pairs(Floats a, Floats b, int /*level*/) {
    return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
  }
};

struct Portable : Fp32<PortableLanes> {
  static constexpr int kMostRows = 4;
  static constexpr int kMostSums = 8;
  static constexpr int kUnroll = 1;
  static constexpr int kStreamsPerBase = 1;
  static constexpr int kDotRows = 2;

  static constexpr int tile_rows(const Block& /*block*/, Index /*groups*/) { return 4; }
  static constexpr int most_groups(int rows, Form /*form*/) { return rows <= 2 ? 2 : 1; }
  static constexpr int dot_columns(int /*rows*/) { return 4; }
};

}  // namespace

extern constexpr Backend kPortableBackend = make_backend<Portable>("portable", 0,
                                                                   {.tile_rows = 4,
                                                                    .tile_columns = 8,
                                                                    .kc = 256,
                                                                    .least_kc = 8,
                                                                    .in_place_rows = 8,
                                                                    .tiny_rows = 8,
                                                                    .dot_rows = 8,
                                                                    .multiply_adds_per_ns = 20,
                                                                    .pack_across = 1.5,
                                                                    .pack_along = 3,
                                                                    .read_across = 0.5,
                                                                    .read_along = 0,
                                                                    .dot = 1.3,
                                                                    .fold = 12,
                                                                    .scatter = 10});

}  // namespace bfblas
