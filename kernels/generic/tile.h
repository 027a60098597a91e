// The microkernel: a tile of Rows by Groups * kGroup sums held in registers.
#pragma once

#include "kernels/generic/finish.h"
#include "kernels/generic/prefetch.h"
#include "kernels/generic/readers.h"

namespace bfblas {
namespace {

template <class Isa, Form F, int Rows, int Groups>
class Tile {
 public:
  BFBLAS_INLINE Tile(const Block& strip, const char* b, Index last_columns, Index ahead)
      : a_(static_cast<const char*>(strip.a), strip.a_stride),
        a_step_(Isa::kPanelRows == 1 ? strip.a_step : Isa::kPanelRows * Isa::kDepth * Isa::kElementBytes),
        b_(b, strip.b_stride, last_columns, ahead) {
    BFBLAS_UNROLL
    for (auto& row : sums_) {
      BFBLAS_UNROLL
      for (auto& sum : row) sum = zero<Floats>();
    }
  }

  BFBLAS_INLINE void accumulate(Index k, Lookahead* lookahead) {
    // Packed panels are padded with zeros, so they need no short last step.
    constexpr bool kShortStep = Isa::kDepth > 1 && (reads_in_place(F) || Isa::kPanelRows == 1);
    constexpr int kUnroll = reads_in_place(F) && Isa::kDepth > 1 ? 1 : Isa::kUnroll;
    const std::uint64_t steps = static_cast<std::uint64_t>(kShortStep ? k : k + Isa::kDepth - 1) / Isa::kDepth;
    Index left = steps / kUnroll;
    if constexpr (!reads_in_place(F) && Rows <= kOnePassRows) {
      if (const Index ahead = lookahead ? lookahead->panel_distance() : 0; ahead != 0) [[unlikely]] {
        for (; left > 0; --left) {
          whole_steps<kUnroll>();
          b_.prefetch_steps(kUnroll, ahead);
        }
      }
    }
    while (left > 0) {
      Index count = left;
      if (F != Form::kAcross && lookahead && lookahead->has_upcoming()) {
        lookahead->burst();
        count = lesser(left, lookahead->burst_steps() / kUnroll);
      }
      left -= count;
      do {
        whole_steps<kUnroll>();
      } while (--count > 0);
    }
    for (left = opaque(steps % kUnroll); kUnroll > 1 && left > 0; --left) whole_steps<1>();
    if (const int depth = k & (Isa::kDepth - 1); kShortStep && depth != 0) step(Isa::kDepth == 2 ? 1 : depth);
  }

  template <Update U>
  BFBLAS_INLINE void write(const Block& strip, float* c, Index last_columns) const {
    const float alpha = strip.alpha, beta = strip.beta;
    const Index ldc = strip.ldc;
    const Index rows = strip.m;
    // The stores of a row come together, so that they can be paired. A masked load would wait for a masked store to
    // the row above, if their whole vectors overlap, so there all loads come first.
    constexpr int kTogether = kMasksAreFree ? Rows : 1;
    BFBLAS_UNROLL
    for (int first = 0; first < Rows; first += kTogether) {
      if (Isa::kSumRows > 1 && first == Rows - 1 && first == rows) break;
      Floats values[kTogether][kRowVectors];
      const float* from = c;
      BFBLAS_UNROLL
      for (int row = first; row < first + kTogether; ++row) {
        BFBLAS_UNROLL
        for (int v = 0; v < kRowVectors; ++v) {
          const auto old = [&]() BFBLAS_LAMBDA {
            return is_masked(v) ? load_part<Floats>(from + v * kLanes<Isa>, bytes_of(v, last_columns))
                                : load<Floats>(from + v * kLanes<Isa>);
          };
          values[row - first][v] =
              updated<Isa>(U, Isa::row_of(sums_[row / Isa::kSumRows], row % Isa::kSumRows, v), alpha, beta, old);
        }
        if (kTogether > 1 && (U == Update::kAdd || U == Update::kBlend)) from = opaque(from + ldc);
      }
      BFBLAS_UNROLL
      for (const auto& row : values) {
        BFBLAS_UNROLL
        for (int v = 0; v < kRowVectors; ++v) {
          is_masked(v) ? store_part(c + v * kLanes<Isa>, row[v], bytes_of(v, last_columns))
                       : store(c + v * kLanes<Isa>, row[v]);
        }
        c = opaque(c + ldc);
      }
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

  static constexpr int kLastGroup = kRowVectors - Isa::kGroup / kLanes<Isa>;
  static constexpr bool is_masked(int vector) { return kMasksAreFree && vector >= kLastGroup; }

  static BFBLAS_INLINE Index bytes_of(int vector, Index last_columns) {
    const Index before = Index{vector - kLastGroup} * kLanes<Isa>;
    const Index columns = before == 0 ? last_columns : last_columns - lesser(last_columns, before);
    return 4 * (Isa::kGroup == kLanes<Isa> ? columns : lesser<Index>(columns, kLanes<Isa>));
  }

  template <int Count>
  BFBLAS_INLINE void whole_steps() {
    BFBLAS_UNROLL
    for (int i = 0; i < Count; ++i) {
      step(Isa::kDepth);
      a_.advance(a_step_);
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
        if constexpr (kVectors == 1 && Isa::kPanelRows == 1) {
          // Used once, A is cheaper as the instruction's memory operand.
          if (depth == Isa::kDepth) {
            sums_[operand][0] = Isa::multiply_add(sums_[operand][0], a_[operand], b[0]);
            continue;
          }
        }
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
  Index a_step_;
  Reader<Isa, F, Groups> b_;
  Floats sums_[kSumRows][kVectors];
};

// A block that is one tile high, as equal tiles side by side. Without free masks, they must all be whole.
template <class Isa, Form F, int Rows, int Groups>
void multiply_strip(const Block& strip, Lookahead* lookahead) {
  constexpr int kColumns = Groups * Isa::kGroup;
  constexpr auto kOne = __builtin_bit_cast(std::uint32_t, 1.F);
  Index column = 0;
  do {
    float* c = strip.c + column;
    if (F != Form::kAcross && lookahead) {
      const Index ahead = lookahead->c_distance();
      for (Index row = 0; row < strip.m; ++row) {
        BFBLAS_UNROLL
        for (int j = 0; j <= kColumns; j += kCacheLine / 4)
          prefetch(c, ahead + 4 * (row * strip.ldc + lesser(j, kColumns - 1)));
      }
    }
    const Index last_columns = lesser<Index>(strip.n - column - (kColumns - Isa::kGroup), Isa::kGroup);
    const char* b = b_at<Isa, F>(strip.b, strip.b_stride, column);
    Tile<Isa, F, Rows, Groups> tile(strip, b, last_columns,
                                    F == Form::kAcross && lookahead ? lookahead->distance_at(b) : 0);
    tile.accumulate(strip.k, lookahead);
    // Compared as integers, since the vector pipes are the bottleneck.
    const auto alpha = load<std::uint32_t>(&strip.alpha), beta = load<std::uint32_t>(&strip.beta);
    if (beta << 1 == 0 && alpha == kOne) [[likely]] {
      tile.template write<Update::kStore>(strip, c, last_columns);
    } else if (beta == kOne) {
      tile.template write<Update::kAdd>(strip, c, last_columns);
    } else if (beta << 1 == 0) {
      tile.template write<Update::kScale>(strip, c, last_columns);
    } else {
      tile.template write<Update::kBlend>(strip, c, last_columns);
    }
    column += kColumns;
  } while (column < strip.n);
}

}  // namespace
}  // namespace bfblas
