// A few rows of A by a B that has at most eight values in each of its rows in memory. Tiles and dot products would
// leave most of every vector idle, so these kernels work in 128 bits, with a copy of the loop for each width.
#pragma once

#include "kernels/generic/finish.h"

namespace bfblas {
namespace {

constexpr int kNarrowWidth = 8;
// Values of K in flight at once.
constexpr int kNarrowDepth = 8;

// B lies across K. Each column has several sums, so that a step need not wait for the one before.
template <class Isa, int Columns>
void multiply_narrow(const Block& block) {
  constexpr int kQuads = ceil_div(Columns, 4), kSums = 4;
  const auto widen = [](Eight values, int quad) BFBLAS_LAMBDA {
    return as<Quad>(quad == 0 ? zip_low(Eight{}, values) : zip_high(Eight{}, values));
  };
  const Index stride = block.b_stride;
  for (Index row = 0; row < block.m; ++row) {
    const bf16* a = reinterpret_cast<const bf16*>(static_cast<const char*>(block.a) + row * block.a_stride);
    const char* b = static_cast<const char*>(block.b);
    Quad sums[kSums][kQuads] = {};
    for_each_span<kNarrowDepth>(block.k, [&]<bool Whole>(Index first, Index count) BFBLAS_LAMBDA {
      const auto values = load_some<Eight, Whole>(a + first, 2 * count);
      BFBLAS_UNROLL
      for (int l = 0; l < kNarrowDepth; ++l) {
        if (!Whole && l >= count) break;
        const Quad factor = splat<Quad>(widen(values, l / 4)[l % 4]);
        const auto slice = load_some<Eight, false, Columns % 4 != 0>(b, 2 * Columns);
        BFBLAS_UNROLL
        for (int q = 0; q < kQuads; ++q) sums[l % kSums][q] = Isa::fma(factor, widen(slice, q), sums[l % kSums][q]);
        b = opaque(b + stride);
      }
    });
    BFBLAS_UNROLL
    for (int i = 0; i < (kSums - 1) * kQuads; ++i) sums[0][i % kQuads] += sums[1 + i / kQuads][i % kQuads];
    float totals[4 * kQuads];
    BFBLAS_UNROLL
    for (int q = 0; q < kQuads; ++q) store(totals + 4 * q, sums[0][q]);
    update_rows<Isa>(totals, 0, 1, Columns, block.alpha, block.beta, block.c + row * block.ldc, 0);
  }
}

template <class Isa, int Columns = kNarrowWidth>
void multiply_few_columns(const Block& block) {
  if constexpr (Columns > 1) {
    if (block.n < Columns) return multiply_few_columns<Isa, Columns - 1>(block);
  }
  multiply_narrow<Isa, Columns>(block);
}

// B lies along K, which is short. Four of its lines are turned so that each is a lane.
template <class Isa, int Depth>
void multiply_shallow(const Block& block) {
  using FourWords = Vector<std::uint32_t, 16>;
  const Index stride = block.b_stride, n = block.n;
  const float alpha = block.alpha, beta = block.beta;
  const Update update = beta == 0 ? Update::kScale : Update::kBlend;
  for (Index row = 0; row < block.m; ++row) {
    const char* a = static_cast<const char*>(block.a) + row * block.a_stride;
    const char* b = static_cast<const char*>(block.b);
    float* c = block.c + row * block.ldc;
    Quad factors[Depth];
    BFBLAS_UNROLL
    for (int l = 0; l < Depth; ++l) factors[l] = splat<Quad>(as<float>(std::uint32_t{load<bf16>(a + 2 * l)} << 16));
    for_each_span<4>(n, [&]<bool Whole>(Index first, Index count) BFBLAS_LAMBDA {
      FourWords pairs[4];
      BFBLAS_UNROLL
      for (int j = 0; j < 4; ++j)
        pairs[j] = load_part<FourWords>(b + (Whole ? j : lesser<Index>(j, count - 1)) * stride, 2 * Depth);
      zip_all<4>(pairs, pairs);
      Quad sum = {};
      BFBLAS_UNROLL
      for (int l = 0; l < Depth; ++l)
        sum = Isa::fma(factors[l], as<Quad>(l % 2 == 0 ? pairs[l / 2] << 16 : pairs[l / 2] & 0xffff0000), sum);
      const auto old = [&]() BFBLAS_LAMBDA { return load_some<Quad, Whole>(c + first, 4 * count); };
      store_some<Whole>(c + first, updated<Isa>(update, sum, alpha, beta, old), 4 * count);
      b += 4 * stride;
    });
  }
}

template <class Isa, int Depth = kNarrowWidth>
void multiply_short_lines(const Block& block) {
  if constexpr (Depth > 1) {
    if (block.k < Depth) return multiply_short_lines<Isa, Depth - 1>(block);
  }
  multiply_shallow<Isa, Depth>(block);
}

}  // namespace
}  // namespace bfblas
