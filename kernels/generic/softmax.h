// The exponentials of attention, for a row of scores that arrives a block at a time.
#pragma once

#include "kernels/generic/activation.h"
#include "kernels/generic/dot.h"

namespace bfblas {
namespace {

// e^x for x <= 0. It is exactly 1 at 0, is 0 where a float would be denormal, and keeps NaN.
template <class Isa>
BFBLAS_INLINE typename Isa::Floats decay(typename Isa::Floats x) {
  const auto power = x * 1.44269504F;
  return power < -125 ? 0 : power == 0 ? 1 : power_of_two<Isa>(power < -125 ? 0 : power);
}

// The largest lane, in every lane.
template <int Distance, class V>
BFBLAS_INLINE V largest_lane(V values) {
  if constexpr (Distance > 0) {
    const V others = shuffle(values, values, [](int i) { return i ^ Distance; });
    return largest_lane<Distance / 2>(others > values ? others : values);
  }
  return values;
}

template <class Isa>
float exponentiate(const float* scores, Index n, SoftmaxRow& row, bf16* weights) {
  using Floats = typename Isa::Floats;
  constexpr float kLowest = -__builtin_inff();
  const auto read = [&]<bool Whole>(Index first, Index count) BFBLAS_LAMBDA {
    Widened<Isa> values = load_registers<Widened<Isa>, Whole>(scores + first, 4 * count);
    BFBLAS_UNROLL
    for (int v = 0; v < 2; ++v) {
      if (!Whole)
        values.at[v] = iota<Integers<Isa>>() < static_cast<int>(count - v * kLanes<Isa>) ? values.at[v] : kLowest;
    }
    return values;
  };
  auto top = splat<Floats>(row.largest);
  for_each_span<kHalves<Isa>>(n, [&]<bool Whole>(Index first, Index count) BFBLAS_LAMBDA {
    const Widened<Isa> values = read.template operator()<Whole>(first, count);
    const Floats larger = values.at[0] > values.at[1] ? values.at[0] : values.at[1];
    top = larger > top ? larger : top;
  });
  top = largest_lane<kLanes<Isa> / 2>(top);
  // While every score is masked, all their weights are 0.
  const Floats base = top > kLowest ? top : 0;
  Floats total = {};
  for_each_span<kHalves<Isa>>(n, [&]<bool Whole>(Index first, Index count) BFBLAS_LAMBDA {
    const Widened<Isa> values = read.template operator()<Whole>(first, count);
    const Widened<Isa> powers = {decay<Isa>(values.at[0] - base), decay<Isa>(values.at[1] - base)};
    total += powers.at[0] + powers.at[1];
    store_some<Whole>(weights + first, Isa::template round<Denormals::kFlush>(powers), 2 * count);
  });
  fold<Isa, 1>(&total);
  const float earlier = row.total == 0 ? 0 : decay<Isa>(row.largest - base)[0];
  row = {top[0], row.total * earlier + total[0]};
  return earlier;
}

}  // namespace
}  // namespace bfblas
