// The part of the SME kernel that runs outside streaming mode, and so on NEON alone: Apple's cores have no SVE.
#include "kernels/arm/sme.h"

#include "kernels/generic/make_backend.h"

namespace bfblas {
namespace {

static_assert(suits_the_driver(kSmeKernel.layout));

// Packs half of a panel at a time.
struct HalfPanels : FourLanes {
  static constexpr int kKr = 2;
  static constexpr int kElementBytes = 2;
  static constexpr int kUnitVectors = 2;

  static BFBLAS_INLINE void interleave(const Slice* slices, Floats* vectors) {
    vectors[0] = as<Floats>(zip_low(slices[0], slices[1]));
    vectors[1] = as<Floats>(zip_high(slices[0], slices[1]));
  }

  static BFBLAS_INLINE void arrange(const Run* lines, Floats (*units)[2]) {
    FourWords pairs[4][2];
    transpose_pairs(lines, pairs);
    BFBLAS_UNROLL
    for (int i = 0; i < 8; ++i) units[i / 2][i % 2] = as<Floats>(pairs[i / 2][i % 2]);
  }
};

struct HalfPanelWriter {
  static constexpr int kUnitBytes = 4 * sme::kSide;

  char* panels;
  Index stride;

  BFBLAS_INLINE HalfPanelWriter at(std::uint64_t line, std::uint64_t k) const {
    return {panels + line / sme::kSide * stride + k / 2 * kUnitBytes + line % sme::kSide * 4, stride};
  }
  BFBLAS_INLINE void put(int unit, const HalfPanels::Floats* vectors) const {
    store(panels + unit * kUnitBytes, vectors[0]);
    store(panels + unit * kUnitBytes + sizeof *vectors, vectors[1]);
  }
};

}  // namespace

void sme::pack(const Lines& source, Index lines, Index k, void* panels, Index stride) {
  const HalfPanelWriter writer = {static_cast<char*>(panels), stride};
  source.k_stride == 1 ? pack_along<HalfPanels>(source, lines, k, writer)
                       : pack_across<HalfPanels>(source, lines, k, writer);
}

void sme::multiply(const Block& block) {
  // A change of mode also sets every exception flag.
  std::uint64_t flags;
  asm volatile("mrs %0, fpsr" : "=r"(flags) : : "memory");
  multiply_streaming(block);
  asm volatile("msr fpsr, %0" : : "r"(flags) : "memory", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15");
}

}  // namespace bfblas
