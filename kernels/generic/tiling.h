// Covers a block with tiles.
#pragma once

#include "kernels/generic/finish.h"
#include "kernels/generic/tile.h"

namespace bfblas {
namespace {

constexpr int kMostGroups = 8;

using StripKernel = void (*)(const Block& strip, Lookahead* lookahead);

// Every tile that fits the registers, by height in instructions and by width in groups, both less one.
template <class Isa, Form F>
struct StripTable {
  static constexpr int kHeights = Isa::kMostRows / Isa::kSumRows;

  StripKernel kernels[kHeights][kMostGroups] = {};
  int widest[kHeights] = {};

  constexpr StripTable() { fill<0, 0>(); }

  template <int Height, int Width>
  constexpr void fill() {
    constexpr int kRows = (Height + 1) * Isa::kSumRows;
    kernels[Height][Width] = multiply_strip<Isa, F, kRows, Width + 1>;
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
  static BFBLAS_INLINE void multiply(const Block& block) {
    // A block that is one tile goes straight to it.
    const bool whole_groups = kMasksAreFree || block.n % Isa::kGroup == 0;
    if (block.m <= Isa::kMostRows && whole_groups && !block.finish && !block.prefetches) {
      const Index shape = shape_of(block.m), groups = groups_in(block.n);
      if (groups <= kStrips<Isa, F>.widest[shape]) return kStrips<Isa, F>.kernels[shape][groups - 1](block, nullptr);
    }
    multiply_many(block);
  }

 private:
  BFBLAS_INLINE Tiling(const Block& block, Lookahead* lookahead) : block_(block), lookahead_(lookahead) {
    // Field by field: wider loads would stall on the caller's stores.
    strip_.k = block.k;
    strip_.a_stride = block.a_stride;
    strip_.a_step = block.a_step;
    strip_.b_stride = block.b_stride;
    strip_.ldc = block.ldc;
    strip_.alpha = block.alpha;
    strip_.beta = block.beta;
  }

  static BFBLAS_INLINE Index groups_in(std::uint64_t columns) { return (columns + Isa::kGroup - 1) / Isa::kGroup; }
  static BFBLAS_INLINE Index shape_of(std::uint64_t rows) { return (rows - 1) / Isa::kSumRows; }

  [[gnu::noinline]] static void multiply_many(const Block& block) {
    const Index tallest = Isa::tile_rows(block, groups_in(block.n));
    Lookahead lookahead;
    if (block.prefetches) {
      const Index rows = lesser(tallest, block.m);
      const Index tiles =
          ceil_div(block.m, rows) * ceil_div(groups_in(block.n), kStrips<Isa, F>.widest[shape_of(rows)]);
      lookahead = F == Form::kAcross ? Lookahead::across(block)
                  : block.streams_b  ? Lookahead::along_panels()
                                     : Lookahead::over(block, rows, tiles, ceil_div(block.k, Isa::kDepth));
    }
    Tiling(block, block.prefetches ? &lookahead : nullptr).run(tallest);
  }

  BFBLAS_INLINE void run(Index tallest) {
    for (Index row = 0; row < block_.m; row += strip_.m) {
      // Two tiles of middle height are faster than a full one and a sliver.
      const Index left = block_.m - row;
      strip_.m = left <= tallest ? left : left >= 2 * tallest ? tallest : round_up((left + 1) >> 1, Isa::kPanelRows);
      strip_.a =
          static_cast<const char*>(block_.a) + static_cast<std::uint64_t>(row) / Isa::kPanelRows * block_.a_stride;
      run_row(row);
      // The first row of tiles has brought B in.
      if (F == Form::kAcross) lookahead_ = nullptr;
    }
  }

  BFBLAS_INLINE void run_row(Index row) {
    const StripKernel* kernels = kStrips<Isa, F>.kernels[shape_of(strip_.m)];
    const Index widest = kStrips<Isa, F>.widest[shape_of(strip_.m)];
    const Index whole = kMasksAreFree ? block_.n : block_.n & -Isa::kGroup;
    for (Index column = 0; column < whole; column += strip_.n) {
      const Index left = groups_in(whole - column);
      Index groups = left;
      Index tiles = 1;
      if (left > widest) {
        // A tile of one group is too narrow to hide latency, so the last wide one gives it a second.
        tiles = left / widest - (widest > 2 && left % widest == 1);
        groups = tiles == 0 ? widest - 1 : widest;
        if (tiles == 0 || block_.finish) tiles = 1;
      }
      strip_.n = lesser(tiles * groups * Isa::kGroup, whole - column);
      strip_.b = b_at<Isa, F>(block_.b, block_.b_stride, column);
      if (block_.c) [[likely]] {
        strip_.c = block_.c + row * block_.ldc + column;
        kernels[groups - 1](strip_, lookahead_);
        if (block_.finish) pass_on(strip_.c, block_.ldc, row, column, strip_.n);
      } else {
        run_buffered(kernels[groups - 1], row, column, 0);
      }
    }
    if (whole < block_.n) {
      // In place, the last group moves back to end where B ends, and the columns that it repeats are dropped.
      const Index repeated = reads_in_place(F) ? whole + Isa::kGroup - block_.n : 0;
      strip_.n = Isa::kGroup;
      strip_.b = b_at<Isa, F>(block_.b, block_.b_stride, whole - repeated);
      run_buffered(kernels[0], row, whole, repeated);
    }
  }

  // Runs one tile whose sums cannot go straight to C.
  void run_buffered(StripKernel kernel, Index row, Index column, Index repeated) {
    alignas(kCacheLine) float buffer[(Isa::kMostSums + 1) * kLanes<Isa>];
    const Index ld = groups_in(strip_.n) * Isa::kGroup;
    strip_.c = buffer;
    aim(ld, 1, 0);
    kernel(strip_, lookahead_);
    strip_.c = nullptr;
    aim(block_.ldc, block_.alpha, block_.beta);
    const Index columns = lesser(strip_.n, block_.n - column);
    if (!block_.c) return pass_on(buffer + repeated, ld, row, column, columns);
    float* c = block_.c + row * block_.ldc + column;
    update_rows<Isa>(buffer + repeated, ld, strip_.m, columns, block_.alpha, block_.beta, c, block_.ldc);
    if (block_.finish) pass_on(c, block_.ldc, row, column, columns);
  }

  BFBLAS_INLINE void aim(Index ldc, float alpha, float beta) {
    strip_.ldc = ldc;
    strip_.alpha = alpha;
    strip_.beta = beta;
  }

  BFBLAS_INLINE void pass_on(const float* sums, Index ld, Index row, Index column, Index columns) const {
    finish<Isa>(*block_.finish, sums, ld, block_.row + row, block_.column + column, strip_.m, columns);
  }

  const Block& block_;
  Lookahead* lookahead_;
  Block strip_;
};

template <class Isa, Form F>
void multiply_tiles(const Block& block) {
  Tiling<Isa, F>::multiply(block);
}

}  // namespace
}  // namespace bfblas
