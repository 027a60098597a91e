// Intel AMX. TDPBF16PS multiplies a tile of 16 rows of A by a tile of 16 pairs of K for 16 columns of B, which is a
// stretch of an AVX512-BF16 panel. Four tiles hold sums, two A and two B, so each multiply needs one load.
#pragma once

#include "kernels/generic/make_backend.h"
#include "kernels/x86/intrinsics.h"

namespace bfblas {
namespace {

template <class Isa>
class Amx {
 public:
  static constexpr int kSide = 16, kKr = 32;

  // A host that uses AMX itself may load its configuration once and rely on it, so it gets that back. The contents of
  // the tiles are the caller's to save, like those of any vector register.
  static void enter(EngineState& host) {
    x86::sttilecfg(&host);
    if (!is_ours(host)) x86::ldtilecfg(&kConfiguration);
  }

  static void leave(const EngineState& host) {
    if (!is_ours(host)) host.bytes[0] == 0 ? x86::tilerelease() : x86::ldtilecfg(&host);
  }

  static void multiply(const Block& block) {
    Lookahead lookahead{};
    if (block.prefetches) {
      lookahead = Lookahead::over(block, 2 * kSide, ceil_div(block.m, 2 * kSide) * ceil_div(block.n, 2 * kSide),
                                  ceil_div(block.k, kKr));
    }
    for (Index row = 0; row < block.m; row += 2 * kSide) {
      for (Index column = 0; column < block.n; column += 2 * kSide) {
        const bool tall = block.m - row > kSide, wide = block.n - column > kSide;
        (tall ? wide ? square<2, 2> : square<2, 1> : wide ? square<1, 2> : square<1, 1>)(block, row, column, lookahead);
      }
    }
  }

 private:
  static constexpr Index kRowBytes = 64, kTileBytes = kSide * kRowBytes;
  static constexpr int kFirstOfA = 4, kFirstOfB = 6;

  static constexpr struct alignas(kCacheLine) {
    std::uint8_t palette = 1, reserved[15] = {};
    std::uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
    std::uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
  } kConfiguration = {};

  static BFBLAS_INLINE bool is_ours(const EngineState& state) {
    return __builtin_memcmp(&state, &kConfiguration, sizeof state) == 0;
  }

  // Calls body<i, j>() for each tile of sums.
  template <int Down, int Across, class Body>
  static BFBLAS_INLINE void for_each_tile(Body body) {
    body.template operator()<0, 0>();
    if constexpr (Across > 1) body.template operator()<0, 1>();
    if constexpr (Down > 1) body.template operator()<1, 0>();
    if constexpr (Down > 1 && Across > 1) body.template operator()<1, 1>();
  }

  template <int Down, int Across>
  static BFBLAS_INLINE void step(const char* a, Index a_stride, const char* b, Index b_stride) {
    for_each_tile<Down, Across>([&]<int I, int J>() BFBLAS_LAMBDA {
      if (J == 0) x86::tileloadd<kFirstOfA + I>(a + I * kSide * a_stride, a_stride);
      if (I == 0) x86::tileloadd<kFirstOfB + J>(b + J * b_stride, kRowBytes);
      x86::tdpbf16ps<2 * I + J, kFirstOfA + I, kFirstOfB + J>();
    });
  }

  template <int Down, int Across>
  static void square(const Block& block, Index row, Index column, Lookahead& lookahead) {
    const Index a_stride = block.a_stride, b_stride = block.b_stride, steps = block.k / kKr;
    const char* a = static_cast<const char*>(block.a) + row * a_stride;
    const char* b = static_cast<const char*>(block.b) + column / kSide * b_stride;
    float* c = block.c + row * block.ldc + column;
    const Index rows = lesser<Index>(block.m - row, Down * kSide),
                columns = lesser<Index>(block.n - column, Across * kSide);
    for (Index i = 0; block.prefetches && i < rows; ++i) {
      for (const Index j : {Index{0}, columns / 2, columns - 1}) prefetch(c, 4 * (i * block.ldc + j));
    }
    for_each_tile<Down, Across>([]<int I, int J>() BFBLAS_LAMBDA { x86::tilezero<2 * I + J>(); });
    for (Index l = 0, next_burst = 0; l < steps; ++l, a += kRowBytes, b += kTileBytes) {
      if (l == next_burst && lookahead.has_upcoming()) lookahead.burst(), next_burst += lookahead.burst_steps();
      step<Down, Across>(a, a_stride, b, b_stride);
    }
    alignas(kCacheLine) char buffer[Across * kTileBytes];
    if (const Index units = ceil_div(block.k % kKr, 2); units > 0) {
      // B ends in the middle of a tile, and whatever follows it may not be finite.
      for (Index unit = 0; unit < Across * kSide; ++unit) {
        const char* from = b + unit / kSide * b_stride + unit % kSide * kRowBytes;
        store(buffer + unit * kRowBytes, unit % kSide < units ? load<x86::Floats>(from) : x86::Floats{});
      }
      step<Down, Across>(a, a_stride, buffer, kTileBytes);
    }
    for_each_tile<Down, Across>([&]<int I, int J>() BFBLAS_LAMBDA {
      float* to = c + I * kSide * block.ldc + J * kSide;
      const Index height = lesser<Index>(rows - I * kSide, kSide), width = lesser<Index>(columns - J * kSide, kSide);
      if (height == kSide && width == kSide && update_for(block) == Update::kStore) {
        return x86::tilestored<2 * I + J>(to, 4 * block.ldc);
      }
      auto* sums = reinterpret_cast<float*>(buffer + J * kTileBytes);
      x86::tilestored<2 * I + J>(sums, kRowBytes);
      update_rows<Isa>(sums, kSide, height, width, block.alpha, block.beta, to, block.ldc);
    });
  }
};

// Nobody has timed this kernel. It is taken to reach half of the published peak of 3,400 GFLOPS, and to be the faster
// only above four rows, as others have found.
template <class Isa>
constexpr Kernel amx_kernel() {
  constexpr Layout kLayout = {.mr = 1,
                              .nr = Amx<Isa>::kSide,
                              .kr = Amx<Isa>::kKr,
                              .run = Amx<Isa>::kKr,
                              .sum_rows = Amx<Isa>::kSide,
                              .element_bytes = 2};
  static_assert(suits_the_driver(kLayout) && Isa::kNr == kLayout.nr && kRun<Isa> == kLayout.run);
  return {
      .form = Form::kPacked,
      .layout = kLayout,
      .blocking = {32, 32, 1024},
      .limits = {.least_m = 5, .least_n = 5},
      .costs = {.a_along = 15, .a_across = 50, .b_along = 40, .b_across = 15, .expand = 25, .sum = 60, .start_ns = 150},
      .multiply_adds_per_ns = 850,
      .pack_a = pack_rows<Isa, false>,
      .pack_b = pack_panels<Isa, false>,
      .multiply = Amx<Isa>::multiply,
      .enter = Amx<Isa>::enter,
      .leave = Amx<Isa>::leave};
}

}  // namespace
}  // namespace bfblas
