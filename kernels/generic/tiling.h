// Covers a block with tiles.
#pragma once

#include "kernels/generic/finish.h"
#include "kernels/generic/tile.h"

namespace bfblas {
namespace {

constexpr int kMostPanels = 8;
constexpr int kMostRaggedPanels = 3;

constexpr bool has_ragged_tiles(Form form) { return !kHasMasks && (form == Form::kPacked || form == Form::kAcross); }

using StripKernel = void (*)(const Block& strip, Lookahead* lookahead);

// Every tile that fits the registers, by height in instructions and by width in panels, both less one.
template <class Isa, Form F>
struct StripTable {
  static constexpr int kHeights = Isa::most_rows(F) / Isa::kSumRows;

  StripKernel kernels[kHeights][kMostPanels] = {};
  StripKernel ragged[kHeights][kMostRaggedPanels] = {};
  int widest[kHeights] = {};

  constexpr StripTable() { fill<0, 0>(); }

  template <int Height, int Width>
  constexpr void fill() {
    constexpr int kRows = (Height + 1) * Isa::kSumRows;
    kernels[Height][Width] = multiply_strip<Isa, F, kRows, Width + 1, false>;
    if constexpr (has_ragged_tiles(F) && Width > 0 && Width < kMostRaggedPanels) {
      ragged[Height][Width] = multiply_strip<Isa, F, kRows, Width + 1, true>;
    }
    widest[Height] = Width + 1;
    if constexpr (Width + 1 < Isa::most_panels(kRows, F)) {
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
    const bool whole_panels = kHasMasks || block.n % Isa::kNr == 0;
    if (block.m <= Isa::most_rows(F) && whole_panels && !block.prefetches) {
      const Index shape = shape_of(block.m), panels = panels_in(block.n);
      if (panels <= kStrips<Isa, F>.widest[shape]) return kStrips<Isa, F>.kernels[shape][panels - 1](block, nullptr);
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
    if (reads_chunks(F)) strip_.weights = block.weights, strip_.panel_bytes_left = block.panel_bytes_left;
  }

  static BFBLAS_INLINE Index panels_in(std::uint64_t columns) { return (columns + Isa::kNr - 1) / Isa::kNr; }
  static BFBLAS_INLINE Index shape_of(std::uint64_t rows) { return (rows - 1) / Isa::kSumRows; }

  [[gnu::noinline]] static void multiply_many(const Block& block) {
    const Index tallest = reads_chunks(F) ? Isa::most_rows(F) : Isa::tile_rows(block, panels_in(block.n));
    Lookahead lookahead;
    if (block.prefetches) {
      const Index rows = lesser(tallest, block.m);
      const Index tiles =
          ceil_div(block.m, rows) * ceil_div(panels_in(block.n), kStrips<Isa, F>.widest[shape_of(rows)]);
      const Index steps = ceil_div(block.k, reads_chunks(F) ? kChunkUnits<Isa> * Isa::kKr : Isa::kKr);
      lookahead = F == Form::kAcross                      ? Lookahead::across(block)
                  : reads_chunks(F) && block.m <= tallest ? Lookahead::along_panels()
                                                          : Lookahead::over(block, rows, tiles, steps);
    }
    Tiling(block, block.prefetches ? &lookahead : nullptr).run(tallest);
  }

  BFBLAS_INLINE void run(Index tallest) {
    for (Index row = 0; row < block_.m; row += strip_.m) {
      // Two tiles of middle height are faster than a full one and a sliver.
      const Index left = block_.m - row;
      strip_.m = left <= tallest ? left : left >= 2 * tallest ? tallest : round_up((left + 1) >> 1, Isa::kMr);
      strip_.a = static_cast<const char*>(block_.a) + static_cast<std::uint64_t>(row) / Isa::kMr * block_.a_stride;
      run_row(row);
      // The first row of tiles has brought B in.
      if (F == Form::kAcross) lookahead_ = nullptr;
    }
  }

  BFBLAS_INLINE void run_row(Index row) {
    const StripKernel* kernels = kStrips<Isa, F>.kernels[shape_of(strip_.m)];
    const Index widest = kStrips<Isa, F>.widest[shape_of(strip_.m)];
    const bool overlaps = reads_in_place(F) || (F == Form::kPacked && block_.b_overlaps);
    Index whole = kHasMasks ? block_.n : block_.n & -Isa::kNr;
    Index ragged_panels = 0;
    if (has_ragged_tiles(F) && whole < block_.n && whole > 0 && widest > 1 && overlaps) {
      // The ragged tile takes two panels, or three if that leaves the others whole tiles.
      ragged_panels = widest > 2 && panels_in(block_.n) % lesser<Index>(widest, kMostRaggedPanels) == 0 ? 3 : 2;
      whole -= (ragged_panels - 1) * Isa::kNr;
    }
    for (Index column = 0; column < whole; column += strip_.n) {
      const Index left = panels_in(whole - column);
      Index panels = left;
      Index tiles = 1;
      if (left > widest) {
        // A tile of one panel is too narrow to hide latency, so the last wide one gives it a second.
        tiles = left / widest - (widest > 2 && left % widest == 1);
        panels = tiles == 0 ? widest - 1 : widest;
        if (tiles == 0) tiles = 1;
      }
      run_strip(kernels[panels - 1], row, column, lesser(tiles * panels * Isa::kNr, whole - column));
    }
    if (ragged_panels > 0) {
      run_strip(kStrips<Isa, F>.ragged[shape_of(strip_.m)][ragged_panels - 1], row, whole, block_.n - whole);
    } else if (!kHasMasks && whole < block_.n) {
      run_last_panel(kernels[0], row, whole, overlaps ? whole + Isa::kNr - block_.n : 0);
    }
  }

  BFBLAS_INLINE void run_strip(StripKernel kernel, Index row, Index column, Index columns) {
    strip_.n = columns;
    strip_.b = b_at<Isa, F>(block_.b, block_.b_stride, column);
    strip_.c = block_.c + row * block_.ldc + column;
    kernel(strip_, lookahead_);
  }

  // A panel that is not full goes through a buffer. Its first `repeated` columns belong to the panel before.
  void run_last_panel(StripKernel kernel, Index row, Index column, Index repeated) {
    alignas(kCacheLine) float buffer[Isa::most_rows(F) * Isa::kNr];
    strip_.n = Isa::kNr;
    strip_.b = b_at<Isa, F>(block_.b, block_.b_stride, reads_in_place(F) ? column - repeated : column);
    strip_.c = buffer;
    aim(Isa::kNr, 1, 0);
    kernel(strip_, lookahead_);
    strip_.c = nullptr;
    aim(block_.ldc, block_.alpha, block_.beta);
    update_rows<Isa>(buffer + repeated, Isa::kNr, strip_.m, block_.n - column, block_.alpha, block_.beta,
                     block_.c + row * block_.ldc + column, block_.ldc);
  }

  BFBLAS_INLINE void aim(Index ldc, float alpha, float beta) {
    strip_.ldc = ldc;
    strip_.alpha = alpha;
    strip_.beta = beta;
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
