// Covers a block with tiles.
#pragma once

#include "kernels/generic/finish.h"
#include "kernels/generic/tile.h"

namespace bfblas {
namespace {

constexpr int kMostGroups = 8;

// Every tile that fits the registers, by height in instructions and by width in groups, both less one.
template <class Isa, Form F>
struct StripTable {
  static constexpr int kHeights = Isa::kMostRows / Isa::kSumRows;

  void (*strips[kHeights][kMostGroups])(const Strip&) = {};
  int widest[kHeights] = {};

  constexpr StripTable() { fill<0, 0>(); }

  template <int Height, int Width>
  constexpr void fill() {
    constexpr int kRows = (Height + 1) * Isa::kSumRows;
    strips[Height][Width] = multiply_strip<Isa, F, kRows, Width + 1>;
    widest[Height] = Width + 1;
    if constexpr (Width + 1 < Isa::most_groups(kRows, F)) {
      fill<Height, Width + 1>();
    } else if constexpr (Height + 1 < kHeights) {
      fill<Height + 1, 0>();
    }
  }
};

template <class Isa, Form F>
constexpr StripTable<Isa, F> kStrips;

template <class Isa, Form F>
class Tiling {
 public:
  BFBLAS_INLINE Tiling(const Block& block, Prefetcher* prefetcher)
      : block_(block),
        strip_{0,
               0,
               block.k,
               nullptr,
               block.a_stride,
               nullptr,
               block.b_stride,
               nullptr,
               block.ldc,
               block.alpha,
               block.beta,
               update_for(block.alpha, block.beta),
               prefetcher} {}

  static BFBLAS_INLINE Index height(const Block& block) { return Isa::tile_rows(block.m, groups_in(block.n)); }

  static Index count_bursts(const Block& block) {
    const Index rows = lesser(height(block), block.m);
    const int widest = kStrips<Isa, F>.widest[(rows - 1) / Isa::kSumRows];
    return ceil_div(block.m, rows) * ceil_div(groups_in(block.n), widest) *
           ceil_div(block.k, kBurstSteps * Isa::kDepth);
  }

  BFBLAS_INLINE void run() {
    const Index tallest = height(block_);
    for (Index row = 0; row < block_.m; row += strip_.rows) {
      // Two tiles of middle height are faster than a full one and a sliver.
      const Index left = block_.m - row;
      strip_.rows = left <= tallest ? left : left >= 2 * tallest ? tallest : round_up((left + 1) >> 1, Isa::kPanelRows);
      strip_.a =
          static_cast<const char*>(block_.a) + static_cast<std::uint64_t>(row) / Isa::kPanelRows * block_.a_stride;
      run_row(row);
    }
  }

 private:
  static BFBLAS_INLINE Index groups_in(std::uint64_t columns) { return (columns + Isa::kGroup - 1) / Isa::kGroup; }

  BFBLAS_INLINE void run_row(Index row) {
    const Index shape = static_cast<std::uint64_t>(strip_.rows - 1) / Isa::kSumRows;
    const auto* strips = kStrips<Isa, F>.strips[shape];
    const Index widest = kStrips<Isa, F>.widest[shape];
    const Index whole = kMasksAreFree ? block_.n : block_.n & -Isa::kGroup;
    for (Index column = 0; column < whole; column += strip_.columns) {
      const Index left = groups_in(whole - column);
      Index groups = left;
      Index tiles = 1;
      if (left > widest) {
        // A tile of one group is too narrow to hide latency, so the last wide one gives it a second.
        tiles = left / widest - (widest > 2 && left % widest == 1);
        groups = tiles == 0 ? widest - 1 : widest;
        if (tiles == 0 || block_.finish) tiles = 1;
      }
      strip_.columns = lesser(tiles * groups * Isa::kGroup, whole - column);
      strip_.b = b_at<Isa, F>(block_.b, block_.b_stride, column);
      if (block_.c) [[likely]] {
        strip_.c = block_.c + row * block_.ldc + column;
        strips[groups - 1](strip_);
        if (block_.finish) pass_on(strip_.c, block_.ldc, row, column, strip_.columns);
      } else {
        run_buffered(strips[groups - 1], row, column, 0);
      }
    }
    if (whole < block_.n) {
      // In place, the last group moves back to end where B ends, and the columns that it repeats are dropped.
      const Index repeated = reads_in_place(F) ? whole + Isa::kGroup - block_.n : 0;
      strip_.columns = Isa::kGroup;
      strip_.b = b_at<Isa, F>(block_.b, block_.b_stride, whole - repeated);
      run_buffered(strips[0], row, whole, repeated);
    }
  }

  // Runs one tile whose sums cannot go straight to C.
  void run_buffered(void (*multiply)(const Strip&), Index row, Index column, Index repeated) const {
    alignas(kCacheLine) float buffer[(Isa::kMostSums + 1) * kLanes<Isa>];
    Strip strip = strip_;
    strip.c = buffer;
    strip.ldc = groups_in(strip.columns) * Isa::kGroup;
    strip.update = Update::kStore;
    multiply(strip);
    const Index columns = lesser(strip.columns, block_.n - column);
    if (!block_.c) return pass_on(buffer + repeated, strip.ldc, row, column, columns);
    float* c = block_.c + row * block_.ldc + column;
    update_rows<Isa>(buffer + repeated, strip.ldc, strip.rows, columns, block_.alpha, block_.beta, c, block_.ldc);
    if (block_.finish) pass_on(c, block_.ldc, row, column, columns);
  }

  BFBLAS_INLINE void pass_on(const float* sums, Index ld, Index row, Index column, Index columns) const {
    finish<Isa>(*block_.finish, sums, ld, block_.row + row, block_.column + column, strip_.rows, columns);
  }

  const Block& block_;
  Strip strip_;
};

template <class Isa, Form F>
void multiply_tiles(const Block& block) {
  Prefetcher prefetcher;
  if (block.upcoming.rows > 0) prefetcher = Prefetcher(block.upcoming, Tiling<Isa, F>::count_bursts(block));
  Tiling<Isa, F>(block, block.upcoming.rows > 0 ? &prefetcher : nullptr).run();
}

}  // namespace
}  // namespace bfblas
