// Takes finished sums from a buffer to their output.
#pragma once

#include "kernels/generic/activation.h"

namespace bfblas {
namespace {

// Every path applies alpha and beta through this, so that they all round alike.
template <class Isa, class V, class LoadOld>
BFBLAS_INLINE V updated(Update update, V sum, float alpha, float beta, LoadOld load_old) {
  if (update == Update::kStore) return sum;
  if (update == Update::kScale) return sum * alpha;
  return Isa::fma(sum, splat<V>(alpha), update == Update::kAdd ? load_old() : load_old() * beta);
}

// c = alpha * sums + beta * c.
template <class Isa>
BFBLAS_INLINE void update_rows(const float* sums, Index ld, Index rows, Index columns, float alpha, float beta,
                               float* c, Index ldc) {
  using Floats = typename Isa::Floats;
  const Update update = beta == 0 ? Update::kScale : Update::kBlend;
  for_each_span<kLanes<Isa>>(columns, [&]<bool Whole>(Index j, Index count) BFBLAS_LAMBDA {
#pragma GCC unroll 4
    for (Index i = 0; i < rows; ++i) {
      float* to = c + i * ldc + j;
      const auto old = [&]() BFBLAS_LAMBDA { return load_some<Floats, Whole>(to, 4 * count); };
      store_some<Whole>(to,
                        updated<Isa>(update, load_some<Floats, Whole>(sums + i * ld + j, 4 * count), alpha, beta, old),
                        4 * count);
    }
  });
}

// A span of an output row of type T, seen as floats. Its elements are `step` apart if Strided.
template <class Isa, class T, bool Strided, bool Whole>
struct OutputSpan {
  T* data;
  Index step, count;

  BFBLAS_INLINE Widened<Isa> get() const {
    T gathered[kHalves<Isa>];
    for (Index i = 0; Strided && i < kHalves<Isa>; ++i) gathered[i] = data[lesser(i, count - 1) * step];
    const T* from = Strided ? gathered : data;
    if constexpr (sizeof(T) == 2) {
      return Isa::widen(load_some<Halves<Isa>, (Whole || Strided), true>(from, 2 * count));
    } else {
      return load_registers<Widened<Isa>, (Whole || Strided), true>(from, 4 * count);
    }
  }

  BFBLAS_INLINE void put(const Widened<Isa>& values) const {
    T to_scatter[kHalves<Isa>];
    T* to = Strided ? to_scatter : data;
    if constexpr (sizeof(T) == 2) {
      store_some<Whole || Strided>(to, Isa::template round<Denormals::kKeep>(values), 2 * count);
    } else {
      store_registers<Whole || Strided>(to, values, 4 * count);
    }
    BFBLAS_UNROLL
    for (int i = 0; i < kHalves<Isa>; ++i) {
      if (Strided && (Whole || i < count)) data[i * step] = to_scatter[i];
    }
  }
};

template <class Isa, class T, Activation A, bool Strided>
void finish_rectangle(const Output& out, const float* sums, Index ld, Index row, Index column, Index rows,
                      Index columns) {
  // Copies, since a store might alias `out`.
  const float alpha = out.alpha, beta = out.beta;
  const float* bias = Strided ? nullptr : out.bias;
  const Index row_stride = out.row_stride, step = Strided ? out.column_stride : 1;
  T* corner = static_cast<T*>(out.data) + row * row_stride + column * step;
  const bool scales = A == Activation::kIdentity && (alpha != 1 || beta != 0);

  if (bias) bias += column;

  const auto finish_spans = [&]<bool Whole, int Rows>(Index row_in_block, Index j, Index count) BFBLAS_LAMBDA {
    const auto span_at = [&](Index i) BFBLAS_LAMBDA {
      return OutputSpan<Isa, T, Strided, Whole>{corner + (row_in_block + i) * row_stride + j * step, step, count};
    };
    Widened<Isa> old[Rows] = {};
    BFBLAS_UNROLL
    for (int i = 0; i < Rows; ++i) {
      if (scales && beta != 0) old[i] = span_at(i).get();
    }
    BFBLAS_UNROLL
    for (int i = 0; i < Rows; ++i) {
      // An activation compares its argument, and that does raise an exception on NaN.
      auto values = load_registers<Widened<Isa>, Whole, A == Activation::kIdentity>(sums + (row_in_block + i) * ld + j,
                                                                                    4 * count);
      BFBLAS_UNROLL
      for (int v = 0; v < 2; ++v) {
        if (!scales) continue;
        values.at[v] = updated<Isa>(beta != 0 ? Update::kBlend : Update::kScale, values.at[v], alpha, beta,
                                    [&]() BFBLAS_LAMBDA { return old[i].at[v]; });
      }
      if (bias) {
        const auto biases = load_registers<Widened<Isa>, Whole>(bias + j, 4 * count);
        values = {values.at[0] + biases.at[0], values.at[1] + biases.at[1]};
      }
      span_at(i).put({activate<Isa, A>(values.at[0]), activate<Isa, A>(values.at[1])});
    }
  };

  const Index whole = columns & -kHalves<Isa>;
  // A masked load waits for a masked store to the row above if their whole vectors overlap, so several loads come
  // first.
  constexpr int kTogether = kHasMasks && A == Activation::kIdentity && !Strided ? 6 : 1;
  for (Index first = 0; first < rows; first += kTogether) {
    const Index end = lesser(rows, first + kTogether);
    for (Index i = first; i < end; ++i) {
      for (Index j = 0; j < whole; j += kHalves<Isa>) finish_spans.template operator()<true, 1>(i, j, kHalves<Isa>);
    }
    if (whole == columns) continue;
    if (kTogether > 1 && end - first == kTogether) {
      finish_spans.template operator()<false, kTogether>(first, whole, columns - whole);
    } else {
      for (Index i = first; i < end; ++i) finish_spans.template operator()<false, 1>(i, whole, columns - whole);
    }
  }
}

template <class Isa, class T>
BFBLAS_INLINE auto choose_finish(const Output& out) {
  switch (out.activation) {
    case Activation::kRelu:
      return finish_rectangle<Isa, T, Activation::kRelu, false>;
    case Activation::kGelu:
      return finish_rectangle<Isa, T, Activation::kGelu, false>;
    case Activation::kSilu:
      return finish_rectangle<Isa, T, Activation::kSilu, false>;
    default:
      return out.column_stride == 1 ? finish_rectangle<Isa, T, Activation::kIdentity, false>
                                    : finish_rectangle<Isa, T, Activation::kIdentity, true>;
  }
}

// For an output whose columns are contiguous: turns the sums a square at a time, and finishes them as rows.
template <class Isa>
void finish_transposed(const Output& out, const float* sums, Index ld, Index row, Index column, Index rows,
                       Index columns) {
  constexpr int kSide = kLanes<Isa>;
  Output turned = out;
  turned.row_stride = out.column_stride;
  turned.column_stride = 1;
  const auto finish_square =
      out.type == Type::kF32 ? choose_finish<Isa, float>(turned) : choose_finish<Isa, bf16>(turned);
  const bool direct = is_plain(turned);
  for (Index j = 0; j < columns; j += kSide) {
    const Index width = lesser<Index>(kSide, columns - j);
    for (Index i = 0; i < rows; i += kSide) {
      const Index height = lesser<Index>(kSide, rows - i);
      Words<Isa> square[2][kSide];
      BFBLAS_UNROLL
      for (int v = 0; v < kSide; ++v) {
        square[0][v] = load_part<Words<Isa>>(sums + (i + lesser<Index>(v, height - 1)) * ld + j, 4 * width);
      }
      constexpr int kRounds = __builtin_ctz(kSide);

      BFBLAS_UNROLL
      for (int round = 0; round < kRounds; ++round) {
        const auto* from = square[round % 2];
        auto* to = square[1 - round % 2];
        BFBLAS_UNROLL
        for (int v = 0; v < kSide / 2; ++v) {
          to[v] = evens(from[2 * v], from[2 * v + 1]);
          to[v + kSide / 2] = odds(from[2 * v], from[2 * v + 1]);
        }
      }
      float lines[kSide * kSide];
      BFBLAS_UNROLL
      for (int v = 0; v < kSide; ++v) store(lines + v * kSide, square[kRounds % 2][v]);
      if (direct) {
        float* corner = static_cast<float*>(out.data) + (column + j) * turned.row_stride + row + i;
        update_rows<Isa>(lines, kSide, width, height, out.alpha, out.beta, corner, turned.row_stride);
      } else {
        finish_square(turned, lines, kSide, column + j, row + i, width, height);
      }
    }
  }
}

template <class Isa>
void finish(const Output& out, const float* sums, Index ld, Index row, Index column, Index rows, Index columns) {
  if (out.row_stride == 1 && out.column_stride != 1 && rows > 4) {
    return finish_transposed<Isa>(out, sums, ld, row, column, rows, columns);
  }
  const auto finish_all = out.type == Type::kF32 ? choose_finish<Isa, float>(out) : choose_finish<Isa, bf16>(out);
  const bool upper = out.triangle == Triangle::kUpper;
  if (out.triangle == Triangle::kWhole || (upper ? row + rows - 1 <= column : column + columns - 1 <= row)) {
    return finish_all(out, sums, ld, row, column, rows, columns);
  }
  for (Index i = row; i < row + rows; ++i, sums += ld) {
    const Index first = upper && i > column ? i : column;
    const Index end = upper ? column + columns : lesser(column + columns, i + 1);
    if (first < end) finish_all(out, sums + (first - column), ld, i, first, 1, end - first);
  }
}

}  // namespace
}  // namespace bfblas
