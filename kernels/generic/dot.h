// The dot form: both operands are read along K as they lie, and each sum is a whole vector until the end.
#pragma once

#include "kernels/generic/finish.h"

namespace bfblas {
namespace {

// Leaves the total of vector i in lane i of the array. Every total is added up by the same tree.
template <class Isa, int Count, int Level = 0>
BFBLAS_INLINE void fold(typename Isa::Floats* vectors) {
  if constexpr (1 << Level < kLanes<Isa>) {
    BFBLAS_UNROLL
    for (int i = 0; i < Count; i += 2) {
      vectors[i / 2] = Isa::add_pairs(vectors[i], vectors[lesser(i + 1, Count - 1)], Level);
    }
    fold<Isa, (Count + 1) / 2, Level + 1>(vectors);
  }
}

// Keeps the last `count` values of a run. A line's tail is read as the whole run that ends where the line ends.
template <class Isa>
BFBLAS_INLINE typename Isa::Run tail_mask(Index count) {
  typename Isa::Run lanes{};
  BFBLAS_UNROLL
  for (int i = 0; i < kRun<Isa>; ++i) lanes[i] = i;
  return as<typename Isa::Run>(lanes >= static_cast<bf16>(kRun<Isa> - count));
}

// Where a tile is. Its columns are `spacing` apart, and any past `columns` repeat the last one.
struct DotPlace {
  Index row, column, spacing, columns;
  // Each step prefetches this far along each line of B, and then `pace` further. A pace of 0 prefetches nothing.
  Index ahead, pace;
};

template <class Isa, int Rows, int Columns>
class DotTile {
 public:
  static BFBLAS_INLINE void run(const Block& block, const DotPlace& place) {
    DotTile tile(block, place);
    tile.accumulate(block.k, place.ahead, place.pace);
    tile.write(block, place);
  }

  [[gnu::noinline]] static void run_edge(const Block& block, const DotPlace& place) { run(block, place); }

 private:
  using Floats = typename Isa::Floats;
  using Run = typename Isa::Run;

  BFBLAS_INLINE DotTile(const Block& block, const DotPlace& place) {
    BFBLAS_UNROLL
    for (int i = 0; i < Rows; ++i) lines_[i] = static_cast<const char*>(block.a) + (place.row + i) * block.a_stride;
    const char* line = static_cast<const char*>(block.b) + place.column * block.b_stride;
    BFBLAS_UNROLL
    for (int j = 0; j < Columns; ++j) {
      lines_[Rows + j] = opaque(line);
      if (j + 1 < place.columns) line += place.spacing * block.b_stride;
    }
    BFBLAS_UNROLL
    for (auto& sum : sums_) sum = zero<Floats>();
  }

  BFBLAS_INLINE void accumulate(Index k, Index ahead, Index pace) {
    constexpr Index kRunBytes = sizeof(Run);
    const Index whole = 2 * k & -kCacheLine;
    Index offset = 0;
    for (; offset < whole; offset = opaque(offset + kCacheLine)) {
      if (pace != 0) {
        BFBLAS_UNROLL
        for (int j = 0; j < Columns; ++j) prefetch(lines_[Rows + j], ahead);
        ahead = opaque(ahead + pace);
      }
      steps<kCacheLine / kRunBytes>(offset, ~Run{});
    }
    for (; kRunBytes < kCacheLine && offset + kRunBytes <= 2 * k; offset += kRunBytes) steps<1>(offset, ~Run{});
    if (offset < 2 * k) steps<1>(2 * k - kRunBytes, tail_mask<Isa>(k - offset / 2));
  }

  template <int Count>
  BFBLAS_INLINE void steps(Index offset, Run mask) {
    const char* lines[Rows + Columns];
    BFBLAS_UNROLL
    for (int i = 0; i < Rows + Columns; ++i) {
      lines[i] = Count == 1 || kIndexingIsFree ? lines_[i] + offset : opaque(lines_[i] + offset);
    }
    BFBLAS_UNROLL
    for (int run = 0; run < Count; ++run) {
      Floats a[Rows][Isa::kRunVectors];
      BFBLAS_UNROLL
      for (int i = 0; i < Rows; ++i) Isa::spread(load<Run>(lines[i] + run * sizeof(Run)) & mask, a[i]);
      BFBLAS_UNROLL
      for (int j = 0; j < Columns; ++j) {
        Floats b[Isa::kRunVectors];
        Isa::spread(load<Run>(lines[Rows + j] + run * sizeof(Run)) & mask, b);
        BFBLAS_UNROLL
        for (int v = 0; v < Isa::kRunVectors; ++v) {
          BFBLAS_UNROLL
          for (int i = 0; i < Rows; ++i) sums_[i * Columns + j] = Isa::dot_add(sums_[i * Columns + j], a[i][v], b[v]);
        }
      }
    }
  }

  BFBLAS_INLINE void write(const Block& block, const DotPlace& place) {
    constexpr int kVectors = ceil_div(Rows * Columns, kLanes<Isa>);
    float* c = block.c + place.row * block.ldc + place.column;
    const Index ldc = block.ldc, spacing = place.spacing, columns = place.columns;
    const auto for_each_output = [&](auto visit) BFBLAS_LAMBDA {
      BFBLAS_UNROLL
      for (int i = 0; i < Rows * Columns; ++i) {
        if (i % Columns < columns) visit(i, c[i / Columns * ldc + i % Columns * spacing]);
      }
    };
    fold<Isa, Rows * Columns>(sums_);
    const Update update = block.beta == 0 ? Update::kScale : Update::kBlend;
    float old[kVectors * kLanes<Isa>];
    if (update == Update::kBlend) {
      __builtin_memset(old, 0, sizeof old);
      for_each_output([&](int i, float output) BFBLAS_LAMBDA { old[i] = output; });
    }
    float totals[kVectors * kLanes<Isa>];
    BFBLAS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const auto load_old = [&]() BFBLAS_LAMBDA { return load<Floats>(old + v * kLanes<Isa>); };
      store(totals + v * kLanes<Isa>, updated<Isa>(update, sums_[v], block.alpha, block.beta, load_old));
    }
    // Through memory and integer registers, which are idle here, and not by shuffles.
    const float* stored = opaque(&totals[0]);
    for_each_output([&](int i, float& output) BFBLAS_LAMBDA { store(&output, load<std::uint32_t>(stored + i)); });
  }

  const char* lines_[Rows + Columns];  // of A, then of B
  Floats sums_[Rows * Columns];
};

// The rows from place.row on, past the same few columns of B.
template <class Isa, int Rows, int Columns>
BFBLAS_INLINE void dot_edges(const Block& block, DotPlace place) {
  if constexpr (Rows > 0) {
    for (; place.row + Rows <= block.m; place.row += Rows) DotTile<Isa, Rows, Columns>::run_edge(block, place);
    dot_edges<Isa, Rows - 1, Columns>(block, place);
  }
}

// Every row of A passes a few columns of B, which stay in L1 meanwhile. Those columns are far apart, and each is
// followed by its neighbour, so that B is read as a few long streams.
template <class Isa, int Rows = Isa::kDotRows>
[[gnu::noinline]] void multiply_dots(const Block& block) {
  if constexpr (Rows > 1) {
    if (block.m < Rows) return multiply_dots<Isa, Rows - 1>(block);
  }
  constexpr int kWidest = Isa::dot_columns(Rows);
  constexpr Index kDistance = 1024;
  const Index spacing = static_cast<std::uint64_t>(block.n) / kWidest;
  Index first_ahead = 0, pace = 0, pass_bytes = 0;
  if (block.prefetches) {
    // With several passes over a line, each fetches its share of a later one.
    const Index passes = ceil_div(block.m, Rows);
    const bool runs_on = passes == 1 && block.b_stride < 2 * block.k + kDistance / 4;
    first_ahead = runs_on ? kDistance : ceil_div(kDistance, 2 * block.k) * block.b_stride;
    pace = ceil_div(kCacheLine, passes);
    pass_bytes = 2 * block.k / passes;
  }
  for (Index column = 0; column < spacing; ++column) {
    DotPlace place = {0, column, spacing, kWidest, first_ahead, pace};
    do {
      DotTile<Isa, Rows, kWidest>::run(block, place);
      place.row += Rows;
      place.ahead += pass_bytes;
    } while (Rows == Isa::kDotRows && place.row + Rows <= block.m);
    if constexpr (Rows == Isa::kDotRows) dot_edges<Isa, Rows - 1, kWidest>(block, place);
  }
  const DotPlace rest = {0, spacing * kWidest, 1, block.n - spacing * kWidest, 0, 0};
  if (rest.columns > 4) {
    dot_edges<Isa, Rows, kWidest>(block, rest);
  } else if (rest.columns > 1) {
    dot_edges<Isa, Rows, 4>(block, rest);
  } else if (rest.columns == 1) {
    dot_edges<Isa, Rows, 1>(block, rest);
  }
}

// One dot product, with several sums in flight to hide latency.
template <class Isa>
float dot_vectors(const bf16* x, const bf16* y, Index n) {
  using Floats = typename Isa::Floats;
  using Run = typename Isa::Run;
  constexpr int kSums = 8;
  Floats sums[kSums] = {};
  const auto add = [&]<bool Whole>(Floats& sum, Index first, Index count) BFBLAS_LAMBDA {
    Floats a[Isa::kRunVectors], b[Isa::kRunVectors];
    Isa::spread(load_some<Run, Whole>(x + first, 2 * count), a);
    Isa::spread(load_some<Run, Whole>(y + first, 2 * count), b);
    BFBLAS_UNROLL
    for (int v = 0; v < Isa::kRunVectors; ++v) sum = Isa::dot_add(sum, a[v], b[v]);
  };
  Index done = 0;
  for (; done + kSums * kRun<Isa> <= n; done += kSums * kRun<Isa>) {
    BFBLAS_UNROLL
    for (int i = 0; i < kSums; ++i) add.template operator()<true>(sums[i], done + i * kRun<Isa>, kRun<Isa>);
  }
  Floats total = {};
  for_each_piece<kRun<Isa>>(n - done, [&]<bool Whole>(Index first, Index count) BFBLAS_LAMBDA {
    add.template operator()<Whole>(total, done + first, count);
  });
  if (done > 0) total += ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
  fold<Isa, 1>(&total);
  return total[0];
}

}  // namespace
}  // namespace bfblas
