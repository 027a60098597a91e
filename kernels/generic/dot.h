// The dot form: both operands are read along K as they lie, and each sum is a whole vector until the end.
#pragma once

#include "kernels/generic/finish.h"
#include "kernels/generic/prefetch.h"

namespace bfblas {
namespace {

// Bytes of each line between two bursts of prefetching.
constexpr Index kBurstBytes = 4 * kCacheLine;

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

template <class Isa, int Rows, int Columns>
class DotTile {
 public:
  // Columns past `columns` repeat the last one.
  BFBLAS_INLINE DotTile(const Block& block, Index row, Index column, Index columns) {
    BFBLAS_UNROLL
    for (int i = 0; i < Rows; ++i) lines_[i] = static_cast<const char*>(block.a) + (row + i) * block.a_stride;
    const char* line = static_cast<const char*>(block.b) + column * block.b_stride;
    BFBLAS_UNROLL
    for (int j = 0; j < Columns; ++j) {
      lines_[Rows + j] = opaque(line);
      if (j + 1 < columns) line += block.b_stride;
    }
    BFBLAS_UNROLL
    for (auto& sum : sums_) sum = zero<Floats>();
  }

  BFBLAS_INLINE void accumulate(Index k, Prefetcher* prefetcher) {
    constexpr Index kStride = Isa::kDotUnroll * sizeof(Run);
    const Index whole = 2 * k & -kStride;
    Index offset = 0;
    while (offset < whole) {
      Index end = whole;
      if (prefetcher) {
        prefetcher->burst();
        end = lesser(whole, offset + kBurstBytes);
      }
      do {
        steps<Isa::kDotUnroll>(offset, ~Run{});
        offset = opaque(offset + kStride);
      } while (offset < end);
    }
    for (; Isa::kDotUnroll > 1 && offset + Index{sizeof(Run)} <= 2 * k; offset += sizeof(Run)) steps<1>(offset, ~Run{});
    if (offset < 2 * k) steps<1>(2 * k - sizeof(Run), tail_mask<Isa>(k - offset / 2));
  }

  BFBLAS_INLINE void write(const Block& block, Index row, Index column, Index columns) {
    fold<Isa, Rows * Columns>(sums_);
    constexpr int kVectors = ceil_div(Rows * Columns, kLanes<Isa>);
    float totals[(kVectors + 1) * kLanes<Isa>];
    BFBLAS_UNROLL
    for (int v = 0; v <= kVectors; ++v) store(totals + v * kLanes<Isa>, v < kVectors ? sums_[v] : Floats{});
    float* c = block.c + row * block.ldc + column;
    update_rows<Isa>(totals, Columns, Rows, columns, block.alpha, block.beta, c, block.ldc);
  }

 private:
  using Floats = typename Isa::Floats;
  using Run = typename Isa::Run;

  template <int Count>
  BFBLAS_INLINE void steps(Index offset, Run mask) {
    // Unrolled loads are cheapest from one address each, with constant displacements.
    const char* lines[Rows + Columns];
    BFBLAS_UNROLL
    for (int i = 0; i < Rows + Columns; ++i) lines[i] = Count > 1 ? opaque(lines_[i] + offset) : lines_[i] + offset;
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

  const char* lines_[Rows + Columns];  // of A, then of B
  Floats sums_[Rows * Columns];
};

template <class Isa, int Rows, int Columns>
BFBLAS_INLINE void dot_tile(const Block& block, Index row, Index column, Index columns, Prefetcher* prefetcher) {
  DotTile<Isa, Rows, Columns> tile(block, row, column, columns);
  tile.accumulate(block.k, prefetcher);
  tile.write(block, row, column, columns);
}

template <class Isa, int Rows, int Columns>
[[gnu::noinline]] void dot_edge(const Block& block, Index row, Index column, Index columns, Prefetcher* prefetcher) {
  dot_tile<Isa, Rows, Columns>(block, row, column, columns, prefetcher);
}

// The rows from `row` on, past the same few columns of B.
template <class Isa, int Rows, int Columns>
BFBLAS_INLINE void dot_edges(const Block& block, Index row, Index column, Index columns, Prefetcher* prefetcher) {
  if constexpr (Rows > 0) {
    for (; row + Rows <= block.m; row += Rows) dot_edge<Isa, Rows, Columns>(block, row, column, columns, prefetcher);
    dot_edges<Isa, Rows - 1, Columns>(block, row, column, columns, prefetcher);
  }
}

// Every row of A passes a few columns of B, which stay in L1 meanwhile.
template <class Isa, int Rows = Isa::kDotRows>
[[gnu::noinline]] void multiply_dots(const Block& block) {
  if constexpr (Rows > 1) {
    if (block.m < Rows) return multiply_dots<Isa, Rows - 1>(block);
  }
  constexpr int kWidest = Isa::dot_columns(Rows);
  Prefetcher upcoming;
  Prefetcher* prefetcher = nullptr;
  if (block.upcoming.rows > 0) {
    const Index tiles = ceil_div(block.m, Rows) * ceil_div(block.n, kWidest);
    upcoming = Prefetcher(block.upcoming, tiles * ceil_div(2 * block.k, kBurstBytes));
    prefetcher = &upcoming;
  }
  Index column = 0;
  for (; column + kWidest <= block.n; column += kWidest) {
    Index row = 0;
    do {
      dot_tile<Isa, Rows, kWidest>(block, row, column, kWidest, prefetcher);
      row += Rows;
    } while (Rows == Isa::kDotRows && row + Rows <= block.m);
    if constexpr (Rows == Isa::kDotRows) dot_edges<Isa, Rows - 1, kWidest>(block, row, column, kWidest, prefetcher);
  }
  if (const Index columns = block.n - column; columns > 4) {
    dot_edges<Isa, Rows, kWidest>(block, 0, column, columns, prefetcher);
  } else if (columns > 1) {
    dot_edges<Isa, Rows, 4>(block, 0, column, columns, prefetcher);
  } else if (columns == 1) {
    dot_edges<Isa, Rows, 1>(block, 0, column, columns, prefetcher);
  }
  if (block.finish) finish<Isa>(*block.finish, block.c, block.ldc, block.row, block.column, block.m, block.n);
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
