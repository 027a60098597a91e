// Conversions to and from bf16. The caller's floating-point mode has no effect on them.
#pragma once

#include "kernels/generic/partial.h"

namespace bfblas {
namespace {

template <class Isa>
using Words = Vector<std::uint32_t, sizeof(typename Isa::Floats)>;
template <class Isa>
using Integers = Vector<std::int32_t, sizeof(typename Isa::Floats)>;
// A register of bf16 values, and the two registers of floats that match it.
template <class Isa>
using Halves = Vector<bf16, sizeof(typename Isa::Floats)>;
template <class Isa>
using Widened = Registers<typename Isa::Floats, 2>;
template <class Isa>
constexpr int kHalves = 2 * kLanes<Isa>;

constexpr std::uint32_t kSignBit = 0x80000000;

// The first or the second bf16 of each word.
template <class Isa>
BFBLAS_INLINE typename Isa::Floats widen_half(Words<Isa> pairs, int half) {
  return as<typename Isa::Floats>(half == 0 ? pairs << 16 : pairs & 0xffff0000);
}

// The conversion routines flush denormals. Results of arithmetic follow the caller's mode, so rounding keeps them.
enum class Denormals : std::uint8_t { kKeep, kFlush };

// `normal`, except where the number is a denormal, which becomes a signed zero. `upper` is its first 16 bits.
template <class H>
BFBLAS_INLINE H unless_denormal(H upper, H normal) {
  return normal & (as<H>((upper & 0x7f80) != 0) | 0x8000);
}

// The same, and a NaN is made quiet. `inexact` is all ones where any later bit is set.
template <Denormals D, class H>
BFBLAS_INLINE H unless_special(H upper, H inexact, H normal) {
  const H flushed = D == Denormals::kFlush ? unless_denormal(upper, normal) : normal;
  const auto magnitude = as<Vector<std::int16_t, sizeof(H)>>(upper & 0x7fff);
  const auto infinity = as<Vector<std::int16_t, sizeof(H)>>(inexact + 0x7f80);
  return magnitude > infinity ? upper | 0x40 : flushed;
}

// The nearest bf16, with ties to even, to floats that are given as their halves.
template <Denormals D, class H>
BFBLAS_INLINE H round_halves(H upper, H lower) {
  const H rounds_up = as<H>((lower | (upper & 1)) > 0x8000);
  return unless_special<D>(upper, as<H>(lower != 0), upper - rounds_up);
}

template <class Isa>
BFBLAS_INLINE Widened<Isa> widen_canonical(Halves<Isa> values) {
  return Isa::widen(unless_special<Denormals::kFlush>(values, Halves<Isa>{}, values));
}

// A float that rounds to the same bf16 as the double does: dropped bits leave a trace in the last one that is kept.
template <class Isa>
BFBLAS_INLINE typename Isa::Floats narrow_for_rounding(Words<Isa> first_doubles, Words<Isa> second_doubles) {
  if constexpr (requires { Isa::narrow_to_odd; }) return Isa::narrow_to_odd(first_doubles, second_doubles);
  constexpr std::int32_t kBiasDifference = (1023 - 127) << 20;
  const Words<Isa> low = evens(first_doubles, second_doubles), high = odds(first_doubles, second_doubles);

  const Words<Isa> traced = (high & ~kSignBit) | (as<Words<Isa>>(low != 0) & 1);
  const auto magnitude = as<Integers<Isa>>(traced);
  const Integers<Isa> raised = magnitude > kBiasDifference ? magnitude : kBiasDifference;
  const Integers<Isa> clamped = raised < kBiasDifference + (255 << 20) ? raised : kBiasDifference + (255 << 20);
  const auto bits = as<Words<Isa>>(magnitude > 0x7ff00000 ? magnitude : clamped - kBiasDifference) << 3;
  return as<typename Isa::Floats>((bits & ~kSignBit) | (high & kSignBit));
}

template <class Isa>
void from_float(const float* in, bf16* out, Index n) {
  for_each_span<kHalves<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    store_some<Whole>(out + i,
                      Isa::template round<Denormals::kFlush>(load_registers<Widened<Isa>, Whole>(in + i, 4 * count)),
                      2 * count);
  });
}

template <class Isa>
void from_double(const double* in, bf16* out, Index n) {
  for_each_span<kHalves<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    const auto doubles = load_registers<Registers<Words<Isa>, 4>, Whole>(in + i, 8 * count);
    const Widened<Isa> floats = {narrow_for_rounding<Isa>(doubles.at[0], doubles.at[1]),
                                 narrow_for_rounding<Isa>(doubles.at[2], doubles.at[3])};
    store_some<Whole>(out + i, Isa::template round<Denormals::kFlush>(floats), 2 * count);
  });
}

template <class Isa>
void to_float(const bf16* in, float* out, Index n) {
  for_each_span<kHalves<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    store_registers<Whole>(out + i, widen_canonical<Isa>(load_some<Halves<Isa>, Whole>(in + i, 2 * count)), 4 * count);
  });
}

template <class Isa>
void to_double(const bf16* in, double* out, Index n) {
  using Floats = typename Isa::Floats;
  for_each_span<kHalves<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    const Widened<Isa> floats = widen_canonical<Isa>(load_some<Halves<Isa>, Whole>(in + i, 2 * count));
    Registers<Floats, 4> doubles;
    BFBLAS_UNROLL
    for (int v = 0; v < 2; ++v) {
      const auto wide = __builtin_convertvector(floats.at[v], Vector<double, 2 * sizeof(Floats)>);
      doubles.at[2 * v] = load<Floats>(&wide);
      doubles.at[2 * v + 1] = load<Floats>(reinterpret_cast<const char*>(&wide) + sizeof(Floats));
    }
    store_registers<Whole>(out + i, doubles, 8 * count);
  });
}

template <class Isa>
void scale(float alpha, bf16* x, Index n) {
  for_each_span<kHalves<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    const Widened<Isa> values = Isa::widen(load_some<Halves<Isa>, Whole, true>(x + i, 2 * count));
    store_some<Whole>(x + i, Isa::template round<Denormals::kKeep>({values.at[0] * alpha, values.at[1] * alpha}),
                      2 * count);
  });
}

}  // namespace
}  // namespace bfblas
