// The microkernel: a tile of Rows by Groups * kGroup sums held in registers.
#pragma once

#include "kernels/generic/finish.h"
#include "kernels/generic/prefetch.h"
#include "kernels/generic/readers.h"

namespace bfblas {
namespace {

// Steps of a tile between two bursts of prefetching.
constexpr Index kBurstSteps = 16;

// Equal tiles side by side. Without free masks, `columns` is a whole number of tiles.
struct Strip {
  Index rows, columns, k;
  const char* a;
  Index a_stride;
  const char* b;
  Index b_stride;
  float* c;
  Index ldc;
  float alpha, beta;
  Update update;
  Prefetcher* prefetcher;
};

template <class Isa, Form F, int Rows, int Groups>
class Tile {
 public:
  BFBLAS_INLINE Tile(const Strip& strip, const char* b, Index last_columns)
      : a_(strip.a, strip.a_stride), b_(b, strip.b_stride, last_columns) {
    BFBLAS_UNROLL
    for (auto& row : sums_) {
      BFBLAS_UNROLL
      for (auto& sum : row) sum = zero<Floats>();
    }
  }

  BFBLAS_INLINE void accumulate(Index k, Prefetcher* prefetcher) {
    // Packed panels are padded with zeros, so they need no short last step.
    constexpr bool kShortStep = Isa::kDepth > 1 && (reads_in_place(F) || Isa::kPanelRows == 1);
    constexpr int kUnroll = reads_in_place(F) && Isa::kDepth > 1 ? 1 : Isa::kUnroll;
    const std::uint64_t steps = static_cast<std::uint64_t>(kShortStep ? k : k + Isa::kDepth - 1) / Isa::kDepth;
    for (Index left = steps / kUnroll; left > 0;) {
      Index count = left;
      if (prefetcher) {
        prefetcher->burst();
        count = lesser(left, kBurstSteps / kUnroll);
      }
      left -= count;
      do {
        whole_steps<kUnroll>();
      } while (--count > 0);
    }
    for (Index left = opaque(steps % kUnroll); kUnroll > 1 && left > 0; --left) whole_steps<1>();
    if (const int depth = k & (Isa::kDepth - 1); kShortStep && depth != 0) step(Isa::kDepth == 2 ? 1 : depth);
  }

  template <Update U>
  BFBLAS_INLINE void write(const Strip& strip, float* c, Index last_columns) const {
    const float alpha = strip.alpha, beta = strip.beta;
    const Index ldc = strip.ldc;
    const Index rows = strip.rows;
    BFBLAS_UNROLL
    for (int row = 0; row < Rows; ++row) {
      if (Isa::kSumRows > 1 && row == Rows - 1 && row == rows) break;
      // The stores of a row come together, so that they can be paired.
      Floats values[kRowVectors];
      BFBLAS_UNROLL
      for (int v = 0; v < kRowVectors; ++v) {
        const auto old = [&]() BFBLAS_LAMBDA {
          return is_masked(v) ? load_part<Floats>(c + v * kLanes<Isa>, 4 * last_columns)
                              : load<Floats>(c + v * kLanes<Isa>);
        };
        values[v] = updated<Isa>(U, Isa::row_of(sums_[row / Isa::kSumRows], row % Isa::kSumRows, v), alpha, beta, old);
      }
      BFBLAS_UNROLL
      for (int v = 0; v < kRowVectors; ++v) {
        is_masked(v) ? store_part(c + v * kLanes<Isa>, values[v], 4 * last_columns)
                     : store(c + v * kLanes<Isa>, values[v]);
      }
      c = opaque(c + ldc);
    }
  }

 private:
  using Floats = typename Isa::Floats;
  using OperandOfA = decltype(Isa::load_a(nullptr, 0));
  static constexpr int kSumRows = ceil_div(Rows, Isa::kSumRows);
  static constexpr int kOperands = ceil_div(Rows, Isa::kOperandRows);
  static constexpr int kVectors = Groups * Isa::kGroupVectors;
  static constexpr int kRowVectors = Groups * Isa::kGroup / kLanes<Isa>;
  static constexpr int kLanesOfOperand = Isa::kOperandRows / Isa::kSumRows;

  static constexpr bool is_masked(int vector) { return kMasksAreFree && vector == kRowVectors - 1; }

  template <int Count>
  BFBLAS_INLINE void whole_steps() {
    BFBLAS_UNROLL
    for (int i = 0; i < Count; ++i) {
      step(Isa::kDepth);
      a_.advance(Isa::kPanelRows * Isa::kDepth * Isa::kElementBytes);
      b_.advance();
    }
    a_.commit();
    b_.commit();
  }

  BFBLAS_INLINE OperandOfA load_operand(int operand, int depth) const {
    const int row = operand * Isa::kOperandRows;
    return Isa::load_a(a_[row / Isa::kPanelRows] + row % Isa::kPanelRows * Isa::kElementBytes, depth);
  }

  // Keeps whichever side has fewer vectors in registers, and streams the other past it.
  BFBLAS_INLINE void step(int depth) {
    if constexpr (kVectors <= kOperands) {
      Floats b[kVectors];
      BFBLAS_UNROLL
      for (int group = 0; group < Groups; ++group) b_.read(group, depth, b + group * Isa::kGroupVectors);
      BFBLAS_UNROLL
      for (int operand = 0; operand < kOperands; ++operand) {
        multiply<kVectors>(operand, load_operand(operand, depth), 0, b);
      }
    } else {
      OperandOfA a[kOperands];
      BFBLAS_UNROLL
      for (int operand = 0; operand < kOperands; ++operand) a[operand] = load_operand(operand, depth);
      BFBLAS_UNROLL
      for (int group = 0; group < Groups; ++group) {
        Floats b[Isa::kGroupVectors];
        b_.read(group, depth, b);
        BFBLAS_UNROLL
        for (int operand = 0; operand < kOperands; ++operand) {
          multiply<Isa::kGroupVectors>(operand, a[operand], group * Isa::kGroupVectors, b);
        }
      }
    }
  }

  template <int Count>
  BFBLAS_INLINE void multiply(int operand, OperandOfA a, int first, const Floats* b) {
    BFBLAS_UNROLL
    for (int lane = 0; lane < kLanesOfOperand; ++lane) {
      const int row = operand * kLanesOfOperand + lane;
      BFBLAS_UNROLL
      for (int v = 0; v < Count; ++v) {
        if (row < kSumRows) sums_[row][first + v] = Isa::multiply_add(sums_[row][first + v], a, lane, b[v], v);
      }
    }
  }

  Streams<ceil_div(Rows, Isa::kPanelRows), Isa::kStreamsPerBase> a_;
  Reader<Isa, F, Groups> b_;
  Floats sums_[kSumRows][kVectors];
};

template <class Isa, Form F, int Rows, int Groups>
void multiply_strip(const Strip& strip) {
  constexpr int kColumns = Groups * Isa::kGroup;
  Index column = 0;
  do {
    float* c = strip.c + column;
    if (strip.prefetcher) {
      for (Index row = 0; row < strip.rows; ++row) {
        BFBLAS_UNROLL
        for (int j = 0; j < kColumns; j += kCacheLine / 4) __builtin_prefetch(c + row * strip.ldc + j, 1, 2);
      }
    }
    const Index last_columns = lesser<Index>(strip.columns - column - (kColumns - Isa::kGroup), Isa::kGroup);
    Tile<Isa, F, Rows, Groups> tile(strip, b_at<Isa, F>(strip.b, strip.b_stride, column), last_columns);
    tile.accumulate(strip.k, strip.prefetcher);
    if (strip.update == Update::kStore) {
      tile.template write<Update::kStore>(strip, c, last_columns);
    } else if (strip.update == Update::kAdd) {
      tile.template write<Update::kAdd>(strip, c, last_columns);
    } else if (strip.update == Update::kScale) {
      tile.template write<Update::kScale>(strip, c, last_columns);
    } else {
      tile.template write<Update::kBlend>(strip, c, last_columns);
    }
    column += kColumns;
  } while (column < strip.columns);
}

}  // namespace
}  // namespace bfblas
