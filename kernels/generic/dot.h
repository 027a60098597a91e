// The dot form: both operands are read along K as they lie, and each sum is a whole vector until the end.
#pragma once

#include "kernels/generic/finish.h"

namespace bfblas {
namespace {

constexpr Index kMostExchangedColumns = 16;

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

// Registers that a run of values becomes. Where they are widened, the even ones go in one and the odd in the other.
template <class Isa>
constexpr int kDotParts = kWidens<Isa> ? 2 : 1;

template <class Isa>
BFBLAS_INLINE typename Isa::Floats dot_part(Halves<Isa> run, int part) {
  return kWidens<Isa> ? widen_half<Isa>(as<Words<Isa>>(run), part) : as<typename Isa::Floats>(run);
}

// A tile and what it works on, by value so that a loop over tiles can keep it all in registers: behind B's stream of
// misses, even a load from the stack is slow.
struct DotPlace {
  const char *a, *b;
  float* c;
  Index a_stride, b_stride, ldc, k;
  float alpha, beta;
  // Its columns are `spacing` apart, and any past `columns` repeat the last one.
  Index spacing, columns;
  // Each step prefetches this far along each line of B, and then `pace` further. A pace of 0 prefetches nothing.
  Index ahead, pace;
};

template <class Isa, int Rows, int Columns>
class DotTile {
 public:
  static BFBLAS_INLINE void run(const DotPlace& place, bool adjacent) {
    DotTile tile(place);
    tile.accumulate(place.k, place.ahead, place.pace);
    tile.write(place, adjacent);
  }

 private:
  using Floats = typename Isa::Floats;
  using Run = Halves<Isa>;

  BFBLAS_INLINE explicit DotTile(const DotPlace& place) {
    BFBLAS_UNROLL
    for (int i = 0; i < Rows; ++i) lines_[i] = place.a + i * place.a_stride;
    const char* line = place.b;
    BFBLAS_UNROLL
    for (int j = 0; j < Columns; ++j) {
      lines_[Rows + j] = line = opaque(line);
      if (j + 1 < place.columns) line += place.spacing * place.b_stride;
    }
    BFBLAS_UNROLL
    for (auto& sum : sums_) sum = zero<Floats>();
  }

  BFBLAS_INLINE void accumulate(Index k, Index ahead, Index pace) {
    constexpr Index kRunBytes = sizeof(Run);
    const Index last = 2 * k - kCacheLine;
    const auto whole = [](const char* from) BFBLAS_LAMBDA { return load<Run>(from); };
    Index offset = 0;
    for (; offset <= last; offset = opaque(offset + kCacheLine)) {
      if (pace != 0) {
        BFBLAS_UNROLL
        for (int j = 0; j < Columns; ++j) prefetch(lines_[Rows + j], ahead);
        ahead = opaque(ahead + pace);
      }
      steps<kCacheLine / kRunBytes>(offset, whole);
    }
    for (; kRunBytes < kCacheLine && offset + kRunBytes <= 2 * k; offset += kRunBytes) steps<1>(offset, whole);
    if (opaque(offset - kCacheLine) >= last) return;
    const Index rest = k & (kHalves<Isa> - 1);
    if constexpr (kHasMasks) {
      steps<1>(offset, [&](const char* from) BFBLAS_LAMBDA { return load_part<Run>(from, 2 * rest); });
    } else if (kRunBytes > 16 && k < kHalves<Isa> && k >= 8) {
      // A line shorter than a run is read as its first eight values and its last eight.
      if constexpr (kRunBytes > 16) {
        const auto once = as<Run>((iota<Run>() < 8) | (iota<Run>() >= static_cast<bf16>(24 - k)));
        steps<1>(0, [&](const char* from)
                        BFBLAS_LAMBDA { return Isa::join(load<Eight>(from), load<Eight>(from + 2 * k - 16)) & once; });
      }
    } else {
      // The tail is read as the whole run that ends where the line ends.
      const auto tail = as<Run>(iota<Run>() >= static_cast<bf16>(kHalves<Isa> - rest));
      steps<1>(2 * k - kRunBytes, [&](const char* from) BFBLAS_LAMBDA { return load<Run>(from) & tail; });
    }
  }

  template <int Count, class Read>
  BFBLAS_INLINE void steps(Index offset, Read read) {
    const char* lines[Rows + Columns];
    BFBLAS_UNROLL
    for (int i = 0; i < Rows + Columns; ++i) {
      lines[i] = Count == 1 || kIndexingIsFree ? lines_[i] + offset : opaque(lines_[i] + offset);
    }
    // With too few registers for both parts of A, each part has a pass of its own.
    constexpr int kHeld = Rows * (Columns + 2) + 4 <= Isa::kRegisters ? kDotParts<Isa> : 1;
    BFBLAS_UNROLL
    for (int first = 0; first < Count * kDotParts<Isa>; first += kHeld) {
      const Index at = first / kDotParts<Isa> * sizeof(Run);
      const int part = first % kDotParts<Isa>;
      Floats a[Rows][kHeld];
      BFBLAS_UNROLL
      for (int i = 0; i < Rows; ++i) {
        BFBLAS_UNROLL
        for (int v = 0; v < kHeld; ++v) a[i][v] = dot_part<Isa>(read(lines[i] + at), part + v);
      }
      BFBLAS_UNROLL
      for (int j = 0; j < Columns; ++j) {
        const Run run = read(lines[Rows + j] + at);
        BFBLAS_UNROLL
        for (int v = 0; v < kHeld; ++v) {
          const Floats b = dot_part<Isa>(run, part + v);
          BFBLAS_UNROLL
          for (int i = 0; i < Rows; ++i) sums_[i * Columns + j] = Isa::dot_add(sums_[i * Columns + j], a[i][v], b);
        }
      }
      if (kHeld < kDotParts<Isa>) forget_loads();
    }
  }

  // Four sums at a time, and as one access where they are neighbours in C.
  BFBLAS_INLINE void write(const DotPlace& place, bool adjacent) {
    float* c = place.c;
    const Index ldc = place.ldc, spacing = place.spacing, columns = place.columns;
    const float alpha = place.alpha, beta = place.beta;
    fold<Isa, Rows * Columns>(sums_);
    const auto write_all = [&](Update update) BFBLAS_LAMBDA {
      // Walked, as the multiples of a stride would spill.
      float* next = c;
      BFBLAS_UNROLL
      for (int first = 0; first < Rows * Columns; first += 4) {
        float* outputs[4];
        BFBLAS_UNROLL
        for (int i = 0; i < 4; ++i) {
          outputs[i] = next;
          if ((first + i + 1) % Columns == 0) {
            next = c = opaque(c + ldc);
          } else {
            next = adjacent ? next + 1 : opaque(next + spacing);
          }
        }
        const auto exists = [&](int i)
                                BFBLAS_LAMBDA { return first + i < Rows * Columns && (first + i) % Columns < columns; };
        const auto old = [&]() BFBLAS_LAMBDA {
          const auto lane = [&](int i) BFBLAS_LAMBDA { return exists(i) ? *outputs[i] : 0; };
          return adjacent ? load<Quad>(outputs[0]) : Quad{lane(0), lane(1), lane(2), lane(3)};
        };
        const Floats totals = sums_[first / kLanes<Isa>];
        const auto four = load<Quad>(reinterpret_cast<const char*>(&totals) + first % kLanes<Isa> * 4);
        const Quad values = updated<Isa>(update, four, alpha, beta, old);
        if (adjacent) store(outputs[0], values);
        BFBLAS_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (!adjacent && exists(i)) *outputs[i] = values[i];
        }
      }
    };
    beta == 0 ? write_all(Update::kScale) : write_all(Update::kBlend);
  }

  const char* lines_[Rows + Columns];  // of A, then of B
  Floats sums_[Rows * Columns];
};

// Rows of A from `row`, past some columns of B.
struct DotSweep {
  Index row, column, columns;
  Index ahead, pace;  // as in DotPlace
};

BFBLAS_INLINE DotPlace first_place(const Block& block, const DotSweep& sweep, Index spacing, Index columns) {
  return {.a = static_cast<const char*>(block.a) + sweep.row * block.a_stride,
          .b = static_cast<const char*>(block.b) + sweep.column * block.b_stride,
          .c = block.c + sweep.row * block.ldc + sweep.column,
          .a_stride = block.a_stride,
          .b_stride = block.b_stride,
          .ldc = block.ldc,
          .k = block.k,
          .alpha = block.alpha,
          .beta = block.beta,
          .spacing = spacing,
          .columns = columns,
          .ahead = sweep.ahead,
          .pace = sweep.pace};
}

template <class Isa, int Rows, int Columns>
[[gnu::noinline]] void edge_dots(const Block& block, Index row, Index column, Index columns) {
  DotTile<Isa, Rows, Columns>::run(first_place(block, {row, column, columns, 0, 0}, 1, columns), false);
}

// Passes over the same four columns share the prefetching, so a pass of two rows cannot then take eight.
template <class Isa>
constexpr int adjacent_columns(int rows, bool prefetches = false) {
  return rows == 1 || (rows == 2 && Isa::kMostSums >= 24 && !prefetches) ? 8 : 4;
}

// If Spread, a tile's columns are far apart, and each is followed by its neighbour, so that B is read as a few long
// streams. Otherwise they are side by side, which makes the sums cheaper to write.
template <class Isa, int Rows, bool Spread, bool MayPrefetch>
[[gnu::noinline]] void sweep_dots(const Block& block, const DotSweep& sweep) {
  constexpr int kColumns = Spread ? Isa::dot_columns(Rows) : adjacent_columns<Isa>(Rows, MayPrefetch);
  constexpr Index kStep = Spread ? 1 : kColumns;
  const Index tiles = static_cast<std::uint64_t>(sweep.columns) / kColumns;
  DotPlace place = first_place(block, sweep, Spread ? tiles : 1, kColumns);
  if (!MayPrefetch) place.pace = 0;
  for (const float* end = place.c + tiles * kStep; place.c < end; place.c = opaque(place.c + kStep)) {
    DotTile<Isa, Rows, kColumns>::run(place, !Spread);
    place.b = opaque(place.b + kStep * place.b_stride);
  }
  const Index rest = static_cast<std::uint64_t>(sweep.columns) % kColumns;
  if (rest == 0) return;
  const auto edge = rest > 4   ? edge_dots<Isa, Rows, kColumns>
                    : rest > 1 ? edge_dots<Isa, Rows, 4>
                               : edge_dots<Isa, Rows, 1>;
  edge(block, sweep.row, sweep.column + sweep.columns - rest, rest);
}

template <class Isa, bool Spread, int Rows = Isa::kDotRows>
BFBLAS_INLINE void sweep_rows(Index rows, const Block& block, const DotSweep& sweep) {
  if constexpr (Rows > 1) {
    if (rows < Rows) return sweep_rows<Isa, Spread, Rows - 1>(rows, block, sweep);
  }
  sweep.pace == 0 ? sweep_dots<Isa, Rows, Spread, false>(block, sweep)
                  : sweep_dots<Isa, Rows, Spread, true>(block, sweep);
}

// Every row of A passes a few columns of B, which stay in L1 meanwhile. Each pass fetches its share of the next few.
template <class Isa>
[[gnu::noinline]] void multiply_dots_in_passes(const Block& block) {
  constexpr Index kBytesInL1 = 8 << 10;
  const Index passes = ceil_div(block.m, Isa::kDotRows);
  const Index columns = round_up(ceil_div(kBytesInL1, 2 * block.k), adjacent_columns<Isa>(Isa::kDotRows));
  const Index pace = block.prefetches ? ceil_div(kCacheLine, passes) : 0;
  const Index rows = ceil_div(block.m, passes), pass_bytes = 2 * block.k / passes;
  for (Index column = 0; column < block.n; column += columns) {
    DotSweep sweep = {0, column, lesser(columns, block.n - column), columns * block.b_stride, pace};
    for (; sweep.row < block.m; sweep.row += rows, sweep.ahead += pass_bytes) {
      sweep_rows<Isa, false>(lesser(rows, block.m - sweep.row), block, sweep);
    }
  }
}

template <class Isa>
void multiply_dots_as_given(const Block& block) {
  if (block.m > Isa::kDotRows) return multiply_dots_in_passes<Isa>(block);
  // With short lines, writing the sums costs more than reading B. But the widest vectors go through B so fast that a
  // few rows depend on long streams even then.
  const bool spreads = block.k > 256 * block.m || (4 * block.m < kLanes<Isa> && block.k > 64);
  DotSweep sweep = {0, 0, block.n, 0, 0};
  if (block.prefetches) {
    const Index distance = block.m == 1 ? 256 : 1024;
    const bool runs_on = spreads && block.b_stride < 2 * block.k + 256;
    sweep.ahead = runs_on ? distance
                          : ceil_div(distance, 2 * block.k) * (spreads ? 1 : adjacent_columns<Isa>(1)) * block.b_stride;
    sweep.pace = kCacheLine;
  }
  if (!spreads) return sweep_rows<Isa, false>(block.m, block, sweep);
  // An odd spacing keeps long streams in different sets of the caches, so an even one gives up a tile.
  if (const Index width = Isa::dot_columns(block.m); block.prefetches && block.n / width % 2 == 0 && block.n > width) {
    sweep_rows<Isa, true>(block.m, block, {0, 0, width, 0, 0});
    sweep.column = width;
    sweep.columns -= width;
  }
  sweep_rows<Isa, true>(block.m, block, sweep);
}

// Many rows by a few columns. A dot product has the same bits either way round, so the rows become the stream.
template <class Isa>
[[gnu::noinline]] void multiply_dots_exchanged(const Block& block) {
  constexpr Index kRows = 128;
  float sums[kMostExchangedColumns * kRows];
  Block turned = block;
  turned.m = block.n;
  turned.a = block.b;
  turned.a_stride = block.b_stride;
  turned.b_stride = block.a_stride;
  turned.c = sums;
  turned.ldc = kRows;
  turned.alpha = 1;
  turned.beta = 0;
  const Update update = block.beta == 0 ? Update::kScale : Update::kBlend;
  for (Index row = 0; row < block.m; row += kRows) {
    turned.n = lesser(kRows, block.m - row);
    turned.b = static_cast<const char*>(block.a) + row * block.a_stride;
    multiply_dots_as_given<Isa>(turned);
    for (Index i = 0; i < turned.n; ++i) {
      float* c = block.c + (row + i) * block.ldc;
      for (Index j = 0; j < block.n; ++j) {
        c[j] = updated<Isa>(update, Quad{sums[j * kRows + i]}, block.alpha, block.beta,
                            [&]() BFBLAS_LAMBDA { return Quad{c[j]}; })[0];
      }
    }
  }
}

template <class Isa>
void multiply_dots(const Block& block) {
  const bool is_tall = block.n <= kMostExchangedColumns && block.m > 2 * kMostExchangedColumns;
  is_tall ? multiply_dots_exchanged<Isa>(block) : multiply_dots_as_given<Isa>(block);
}

// One dot product, with several sums in flight to hide latency.
template <class Isa>
float dot_vectors(const bf16* x, const bf16* y, Index n) {
  using Floats = typename Isa::Floats;
  using Run = Halves<Isa>;
  constexpr int kSums = 8;
  Floats sums[kSums] = {};
  const auto add = [&]<bool Whole>(Floats& sum, Index first, Index count) BFBLAS_LAMBDA {
    const auto a = load_some<Run, Whole>(x + first, 2 * count), b = load_some<Run, Whole>(y + first, 2 * count);
    BFBLAS_UNROLL
    for (int v = 0; v < kDotParts<Isa>; ++v) sum = Isa::dot_add(sum, dot_part<Isa>(a, v), dot_part<Isa>(b, v));
  };
  Index done = 0;
  for (; done + kSums * kHalves<Isa> <= n; done += kSums * kHalves<Isa>) {
    BFBLAS_UNROLL
    for (int i = 0; i < kSums; ++i) add.template operator()<true>(sums[i], done + i * kHalves<Isa>, kHalves<Isa>);
  }
  Floats total = {};
  for_each_span<kHalves<Isa>>(n - done, [&]<bool Whole>(Index first, Index count) BFBLAS_LAMBDA {
    add.template operator()<Whole>(total, done + first, count);
  });
  if (done > 0) total += ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
  fold<Isa, 1>(&total);
  return total[0];
}

}  // namespace
}  // namespace bfblas
