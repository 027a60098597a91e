// Takes finished sums from a buffer to their output.
#pragma once

#include "kernels/generic/activation.h"

namespace bfblas {
namespace {

// The cheapest way to compute alpha * sum + beta * old.
enum class Update : std::uint8_t { kStore, kScale, kAdd, kBlend };

BFBLAS_INLINE Update update_for(float alpha, float beta) {
  if (beta == 0) return alpha == 1 ? Update::kStore : Update::kScale;
  return beta == 1 ? Update::kAdd : Update::kBlend;
}

// Every path applies alpha and beta through this, so that they all round alike.
template <class Isa, class LoadOld>
BFBLAS_INLINE auto updated(Update update, typename Isa::Floats sum, float alpha, float beta, LoadOld load_old) {
  if (update == Update::kStore) return sum;
  if (update == Update::kScale) return sum * alpha;
  return Isa::fma(sum, splat<decltype(sum)>(alpha), update == Update::kAdd ? load_old() : load_old() * beta);
}

// c = alpha * sums + beta * c. It may read a vector past the end of `sums`.
template <class Isa>
BFBLAS_INLINE void update_rows(const float* sums, Index ld, Index rows, Index columns, float alpha, float beta,
                               float* c, Index ldc) {
  using Floats = typename Isa::Floats;
  const Update update = beta == 0 ? Update::kScale : Update::kBlend;
  for_each_piece<kLanes<Isa>>(columns, [&]<bool Whole>(Index j, Index count) BFBLAS_LAMBDA {
    for (Index i = 0; i < rows; ++i) {
      float* to = c + i * ldc + j;
      const auto old = [&]() BFBLAS_LAMBDA { return load_some<Floats, Whole>(to, 4 * count); };
      store_some<Whole>(to, updated<Isa>(update, load<Floats>(sums + i * ld + j), alpha, beta, old), 4 * count);
    }
  });
}

// Elements of type T, `step` apart if Strided, seen as floats.
template <class Isa, class T, bool Strided>
struct OutputRow {
  using Floats = typename Isa::Floats;
  using Stored = Vector<T, kLanes<Isa> * sizeof(T)>;

  template <bool Whole>
  static BFBLAS_INLINE Floats get(const T* from, Index step, Index count) {
    Stored stored{};
    if constexpr (Strided) {
      BFBLAS_UNROLL
      for (int lane = 0; lane < kLanes<Isa>; ++lane) stored[lane] = from[lesser<Index>(lane, count - 1) * step];
    } else {
      stored = load_some<Stored, Whole>(from, count * sizeof(T));
    }
    if constexpr (sizeof(T) == 2) {
      return Isa::widen(stored);
    } else {
      return stored;
    }
  }

  template <bool Whole>
  static BFBLAS_INLINE void put(T* to, Index step, Index count, Floats value) {
    Stored stored;
    if constexpr (sizeof(T) == 2) {
      stored = Isa::round(value);
    } else {
      stored = value;
    }
    if constexpr (Strided) {
      for (Index lane = 0; lane < count; ++lane) to[lane * step] = stored[lane];
    } else {
      store_some<Whole>(to, stored, count * sizeof(T));
    }
  }
};

template <class Isa, class T, Activation A, bool Strided>
void finish_rows(const Output& output, const float* sums, Index ld, Index row, Index column, Index rows,
                 Index columns) {
  using Floats = typename Isa::Floats;
  using Row = OutputRow<Isa, T, Strided>;
  const Output out = output;  // a copy cannot alias the stores
  const Update update = update_for(out.alpha, out.beta);
  const Index step = Strided ? out.column_stride : 1;
  for (Index i = row; i < row + rows; ++i, sums += ld) {
    const Index first = out.triangle == Triangle::kUpper && i > column ? i : column;
    const Index end = out.triangle == Triangle::kLower ? lesser(column + columns, i + 1) : column + columns;
    if (first >= end) continue;
    const float* from = sums + (first - column);
    T* to = static_cast<T*>(out.data) + i * out.row_stride + first * step;
    for_each_piece<kLanes<Isa>>(end - first, [&]<bool Whole>(Index j, Index count) BFBLAS_LAMBDA {
      Floats value = load_some<Floats, Whole>(from + j, 4 * count);
      if (A == Activation::kIdentity) {
        const auto old = [&]() BFBLAS_LAMBDA { return Row::template get<Whole>(to + j * step, step, count); };
        value = updated<Isa>(update, value, out.alpha, out.beta, old);
      }
      if (!Strided && out.bias) value += load_some<Floats, Whole>(out.bias + first + j, 4 * count);
      Row::template put<Whole>(to + j * step, step, count, activate<Isa, A>(value));
    });
  }
}

template <class Isa, class T>
BFBLAS_INLINE auto choose_finish(const Output& out) {
  switch (out.activation) {
    case Activation::kRelu:
      return finish_rows<Isa, T, Activation::kRelu, false>;
    case Activation::kGelu:
      return finish_rows<Isa, T, Activation::kGelu, false>;
    case Activation::kSilu:
      return finish_rows<Isa, T, Activation::kSilu, false>;
    default:
      return out.column_stride == 1 ? finish_rows<Isa, T, Activation::kIdentity, false>
                                    : finish_rows<Isa, T, Activation::kIdentity, true>;
  }
}

template <class Isa>
void finish(const Output& out, const float* sums, Index ld, Index row, Index column, Index rows, Index columns) {
  const auto finish_all = out.type == Type::kF32 ? choose_finish<Isa, float>(out) : choose_finish<Isa, bf16>(out);
  finish_all(out, sums, ld, row, column, rows, columns);
}

}  // namespace
}  // namespace bfblas
