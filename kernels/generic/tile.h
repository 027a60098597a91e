// The microkernel: a tile of Rows by Panels * kNr sums held in registers.
#pragma once

#include "kernels/generic/finish.h"
#include "kernels/generic/prefetch.h"
#include "kernels/generic/readers.h"

namespace bfblas {
namespace {

// Without masks, the last panel of a Ragged tile moves back to end where B ends. It repeats columns of the one before,
// which both write alike.
template <class Isa, Form F, int Rows, int Panels, bool Ragged>
class Tile {
 public:
  BFBLAS_INLINE Tile(const Block& strip, const Start& start)
      : a_(static_cast<const char*>(strip.a), strip.a_stride),
        a_step_(kReadsAInPlace<Isa, F> ? strip.a_step : kUnitOfABytes),
        b_(strip, start) {
    BFBLAS_UNROLL
    for (auto& row : sums_) {
      BFBLAS_UNROLL
      for (auto& sum : row) sum = zero<Floats>();
    }
  }

  BFBLAS_INLINE void accumulate(Index k, Lookahead* lookahead) {
    // Packed panels are padded with zeros, so they need no short last step.
    constexpr bool kShortStep = Isa::kKr > 1 && (reads_in_place(F) || kReadsAInPlace<Isa, F>);
    constexpr int kUnroll = reads_in_place(F) && Isa::kKr > 1 ? 1 : Isa::kUnroll;
    const std::uint64_t steps = static_cast<std::uint64_t>(kShortStep ? k : k + Isa::kKr - 1) / Isa::kKr;
    Index left = steps / kUnroll;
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
    if (const int depth = k & (Isa::kKr - 1); kShortStep && depth != 0) step(Isa::kKr == 2 ? 1 : depth);
  }

  // The registers have room for the chunks of one panel or two, so it takes the panels in turn.
  BFBLAS_INLINE void accumulate_chunks(Index k, Lookahead* lookahead) {
    constexpr int kUnits = kChunkUnits<Isa>, kSums = kVectors * kSumRows;
    constexpr bool kKeepsA = kSums + kUnits * kOperands + kChunkRegisters <= Isa::kRegisters;
    constexpr int kTogether = !kKeepsA && Panels % 2 == 0 && kSums + 4 + kChunkRegisters <= Isa::kRegisters ? 2 : 1;
    Index until_burst = lookahead && lookahead->has_upcoming() ? 0 : -1;
    for (Index left = k; left > 0; left -= kUnits * Isa::kKr, --until_burst) {
      if (until_burst == 0) [[unlikely]] {
        lookahead->burst();
        until_burst = lookahead->has_upcoming() ? lookahead->burst_steps() : -1;
      }
      BFBLAS_UNROLL
      for (int first = 0; first < Panels; first += kTogether) {
        Words<Isa> chunks[kTogether][4];
        BFBLAS_UNROLL
        for (int i = 0; i < kTogether; ++i) b_.read(first + i, chunks[i]);
        BFBLAS_UNROLL
        for (int unit = 0; unit < kUnits; ++unit) {
          Floats b[kTogether * Isa::kUnitVectors];
          BFBLAS_UNROLL
          for (int i = 0; i < kTogether; ++i) unit_of_chunk<Isa>(chunks[i], unit, b + i * Isa::kUnitVectors);
          BFBLAS_UNROLL
          for (int operand = 0; operand < kOperands; ++operand) {
            multiply_from<kTogether * Isa::kUnitVectors, !kKeepsA && kTogether == 1>(operand, unit * kUnitOfABytes,
                                                                                     first * Isa::kUnitVectors, b);
          }
        }
        if (!kKeepsA) forget_loads();
      }
      a_.advance(kUnits * kUnitOfABytes);
      a_.commit();
      b_.advance();
    }
  }

  template <Update U>
  BFBLAS_INLINE void write(const Block& strip, float* c, Index last_columns) const {
    const float alpha = strip.alpha, beta = strip.beta;
    const Index ldc = strip.ldc;
    const Index rows = strip.m;
    // The stores of a row come together, so that they can be paired. A masked load would wait for a masked store to
    // the row above, if their whole vectors overlap, so there all loads come first.
    constexpr int kTogether = kHasMasks ? Rows : 1;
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
                                : load<Floats>(from + column_of(v, last_columns));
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
                       : store(c + column_of(v, last_columns), row[v]);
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
  static constexpr int kVectors = Panels * Isa::kUnitVectors;
  static constexpr int kRowVectors = Panels * Isa::kNr / kLanes<Isa>;
  static constexpr int kUnitOfABytes = Isa::kMr * Isa::kKr * Isa::kElementBytes;
  static constexpr int kChunkRegisters = 8;  // its vectors, the table, masks and what is being worked on
  static constexpr int kLanesOfOperand = Isa::kOperandRows / Isa::kSumRows;

  static constexpr int kLastPanel = kRowVectors - Isa::kNr / kLanes<Isa>;
  static constexpr bool is_masked(int vector) { return kHasMasks && vector >= kLastPanel; }

  static BFBLAS_INLINE Index column_of(int vector, Index last_columns) {
    return vector * kLanes<Isa> + (Ragged && vector >= kLastPanel ? last_columns - Isa::kNr : 0);
  }

  static BFBLAS_INLINE Index bytes_of(int vector, Index last_columns) {
    const Index before = Index{vector - kLastPanel} * kLanes<Isa>;
    const Index columns = before == 0 ? last_columns : last_columns - lesser(last_columns, before);
    return 4 * (Isa::kNr == kLanes<Isa> ? columns : lesser<Index>(columns, kLanes<Isa>));
  }

  template <int Count>
  BFBLAS_INLINE void whole_steps() {
    BFBLAS_UNROLL
    for (int i = 0; i < Count; ++i) {
      step(Isa::kKr);
      a_.advance(a_step_);
      b_.advance();
    }
    a_.commit();
    b_.commit();
  }

  BFBLAS_INLINE const char* operand_at(int operand) const {
    const int row = operand * Isa::kOperandRows;
    return a_[row / Isa::kMr] + row % Isa::kMr * Isa::kElementBytes;
  }

  // Used Once, A is cheaper as the instruction's memory operand.
  template <int Count, bool Once>
  BFBLAS_INLINE void multiply_from(int operand, Index offset, int first, const Floats* b, int depth = Isa::kKr) {
    if constexpr (Once && requires { Isa::multiply_add_from; }) {
      static_assert(Count == 1 && Isa::kOperandRows == 1);
      if (depth == Isa::kKr) {
        sums_[operand][first] = Isa::multiply_add_from(sums_[operand][first], operand_at(operand) + offset, b[0]);
        return;
      }
    }
    multiply<Count>(operand, Isa::load_a(operand_at(operand) + offset, depth), first, b);
  }

  // Keeps whichever side has fewer vectors in registers, and streams the other past it.
  BFBLAS_INLINE void step(int depth) {
    if constexpr (kVectors <= kOperands) {
      Floats b[kVectors];
      BFBLAS_UNROLL
      for (int panel = 0; panel < Panels; ++panel) b_.read(panel, depth, b + panel * Isa::kUnitVectors);
      BFBLAS_UNROLL
      for (int operand = 0; operand < kOperands; ++operand)
        multiply_from<kVectors, kVectors == 1>(operand, 0, 0, b, depth);
    } else {
      OperandOfA a[kOperands];
      BFBLAS_UNROLL
      for (int operand = 0; operand < kOperands; ++operand) a[operand] = Isa::load_a(operand_at(operand), depth);
      BFBLAS_UNROLL
      for (int panel = 0; panel < Panels; ++panel) {
        Floats b[Isa::kUnitVectors];
        b_.read(panel, depth, b);
        BFBLAS_UNROLL
        for (int operand = 0; operand < kOperands; ++operand) {
          multiply<Isa::kUnitVectors>(operand, a[operand], panel * Isa::kUnitVectors, b);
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

  Streams<ceil_div(Rows, Isa::kMr), Isa::kStreamsPerBase> a_;
  Index a_step_;
  Reader<Isa, F, Panels, Ragged> b_;
  Floats sums_[kSumRows][kVectors];
};

// A block that is one tile high, as equal tiles side by side. Without masks they must all be whole, or one and Ragged.
template <class Isa, Form F, int Rows, int Panels, bool Ragged>
void multiply_strip(const Block& strip, Lookahead* lookahead) {
  constexpr int kColumns = Panels * Isa::kNr;
  Index column = 0;
  do {
    float* c = strip.c + column;
    if (F != Form::kAcross && lookahead && lookahead->bytes_in_flight() == 0) {
      const Index ahead = lookahead->c_distance();
      for (Index row = 0; row < strip.m; ++row) {
        BFBLAS_UNROLL
        for (int j = 0; j <= kColumns; j += kCacheLine / 4)
          prefetch(c, ahead + 4 * (row * strip.ldc + lesser(j, kColumns - 1)));
      }
    }
    const Index last_columns = lesser<Index>(strip.n - column - (kColumns - Isa::kNr), Isa::kNr);
    const char* b = b_at<Isa, F>(strip.b, strip.b_stride, column);
    const Index ahead = !lookahead           ? 0
                        : F == Form::kAcross ? lookahead->distance_at(b)
                                             : lookahead->bytes_in_flight() / Panels;
    Tile<Isa, F, Rows, Panels, Ragged> tile(strip, {b, last_columns, ahead});
    if constexpr (reads_chunks(F)) {
      tile.accumulate_chunks(strip.k, lookahead);
    } else {
      tile.accumulate(strip.k, lookahead);
    }
    if (const Update update = update_for(strip); update == Update::kStore) [[likely]] {
      tile.template write<Update::kStore>(strip, c, last_columns);
    } else if (update == Update::kAdd || reads_chunks(F)) {  // weights are never scaled
      tile.template write<Update::kAdd>(strip, c, last_columns);
    } else if (update == Update::kScale) {
      tile.template write<Update::kScale>(strip, c, last_columns);
    } else {
      tile.template write<Update::kBlend>(strip, c, last_columns);
    }
    column += kColumns;
  } while (column < strip.n);
}

}  // namespace
}  // namespace bfblas
