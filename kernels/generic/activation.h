// GELU and SiLU are both relu(x) - |x| * tail(|x|), where the tail falls quickly to zero. Written so, they need no
// cancellation, and infinities and NaN pass through relu untouched.
#pragma once

#include "kernels/generic/convert.h"

namespace bfblas {
namespace {

template <class Isa, int Count>
BFBLAS_INLINE typename Isa::Floats polynomial(typename Isa::Floats x, const float (&coefficients)[Count]) {
  auto value = splat<typename Isa::Floats>(coefficients[Count - 1]);
  BFBLAS_UNROLL
  for (int i = Count - 2; i >= 0; --i) value = Isa::fma(value, x, splat<typename Isa::Floats>(coefficients[i]));
  return value;
}

// 2^x for -126 < x <= 0. The polynomial is a minimax fit on (-1, 0], with a relative error of 7.5e-8.
template <class Isa>
BFBLAS_INLINE typename Isa::Floats power_of_two(typename Isa::Floats x) {
  using Floats = typename Isa::Floats;
  constexpr float kFit[] = {0.999999925F, 0.693142254F, 0.240172194F, 0.0552797304F, 0.00918861664F, 0.000938789157F};
  const auto whole = __builtin_convertvector(x, Integers<Isa>);
  const Floats power = polynomial<Isa>(x - __builtin_convertvector(whole, Floats), kFit);
  return as<Floats>(as<Words<Isa>>(power) + (as<Words<Isa>>(whole) << 23));
}

template <class Isa, Activation A>
BFBLAS_INLINE typename Isa::Floats activate(typename Isa::Floats x) {
  using Floats = typename Isa::Floats;
  if constexpr (A == Activation::kIdentity) return x;
  const Floats relu = x < 0 ? 0 : x;
  if constexpr (A == Activation::kRelu) return relu;

  // Past the limit the correction is below the error bound, and zero stands in for |x|.
  const Floats magnitude = as<Floats>(as<Words<Isa>>(x) & ~kSignBit);
  const Floats size = magnitude < (A == Activation::kGelu ? 6.F : 80.F) ? magnitude : 0;
  if constexpr (A == Activation::kGelu) {
    // log2 of the normal distribution's tail, fitted on [0, 6] to minimise the error of the result: 2.2e-7.
    constexpr float kFit[] = {-1.00001276F,   -1.15097618F,   -0.459545851F,
                              -0.0522675291F, 0.00727168843F, -0.00050148915F};
    return Isa::fma(-size, power_of_two<Isa>(polynomial<Isa>(size, kFit)), relu);
  } else {
    const Floats decay = power_of_two<Isa>(size * -1.44269504F);
    return Isa::fma(-size, decay / (decay + 1), relu);
  }
}

}  // namespace
}  // namespace bfblas
