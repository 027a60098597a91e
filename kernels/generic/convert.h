// Conversions to and from bf16. They use integer arithmetic, so the caller's floating-point mode has no effect.
#pragma once

#include "kernels/generic/partial.h"

namespace bfblas {
namespace {

template <class Isa>
using Words = Vector<std::uint32_t, sizeof(typename Isa::Floats)>;
template <class Isa>
using Integers = Vector<std::int32_t, sizeof(typename Isa::Floats)>;
// As many bf16 values as Floats has lanes.
template <class Isa>
using Halves = Vector<bf16, sizeof(typename Isa::Floats) / 2>;

constexpr std::uint32_t kSignBit = 0x80000000;
constexpr std::int32_t kExponentBits = 0x7f800000;
constexpr std::uint32_t kQuietBit = 0x00400000;

// `normal`, except where `bits` is a denormal, which becomes a signed zero, or a NaN, which is made quiet.
template <class W>
BFBLAS_INLINE W unless_special(W bits, W normal) {
  const auto magnitude = as<Vector<std::int32_t, sizeof(W)>>(bits & ~kSignBit);
  const W number = magnitude < 0x00800000 ? bits & kSignBit : normal;
  return magnitude > kExponentBits ? bits | kQuietBit : number;
}

// The upper half of each word is the nearest bf16, with ties to even.
template <class W>
BFBLAS_INLINE W round_upper_halves(W bits) {
  return unless_special(bits, bits + 0x7fff + (bits >> 16 & 1));
}

template <class Isa>
BFBLAS_INLINE typename Isa::Floats widen_canonical(Halves<Isa> values) {
  const auto bits = as<Words<Isa>>(Isa::widen(values));
  return as<typename Isa::Floats>(unless_special(bits, bits));
}

// A float that rounds to the same bf16 as the double does: dropped bits leave a trace in the last one.
template <class Isa>
BFBLAS_INLINE typename Isa::Floats narrow_for_rounding(Words<Isa> high, Words<Isa> low) {
  constexpr std::int32_t kBiasDifference = (1023 - 127) << 20;
  const Words<Isa> traced = (high & ~kSignBit) | (as<Words<Isa>>(low != 0) & 1);
  const auto magnitude = as<Integers<Isa>>(traced);
  Words<Isa> bits = (traced - kBiasDifference) << 3;
  bits = magnitude < kBiasDifference ? 0 : bits;
  bits = magnitude >= kBiasDifference + (255 << 20) ? kExponentBits : bits;
  bits = magnitude > 0x7ff00000 ? traced << 3 & ~kSignBit : bits;
  return as<typename Isa::Floats>(bits | (high & kSignBit));
}

template <class Isa>
void from_float(const float* in, bf16* out, Index n) {
  for_each_piece<kLanes<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    store_some<Whole>(out + i, Isa::round(load_some<typename Isa::Floats, Whole>(in + i, 4 * count)), 2 * count);
  });
}

template <class Isa>
void from_double(const double* in, bf16* out, Index n) {
  constexpr Index kHalf = kLanes<Isa> / 2;
  for_each_piece<kLanes<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    const auto first = load_some<Words<Isa>, Whole>(in + i, 8 * lesser(count, kHalf));
    const auto second = count > kHalf ? load_some<Words<Isa>, Whole>(in + i + kHalf, 8 * (count - kHalf)) : first;
    Words<Isa> high, low;
    Isa::unzip(first, second, low, high);
    store_some<Whole>(out + i, Isa::round(narrow_for_rounding<Isa>(high, low)), 2 * count);
  });
}

template <class Isa>
void to_float(const bf16* in, float* out, Index n) {
  for_each_piece<kLanes<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    store_some<Whole>(out + i, widen_canonical<Isa>(load_some<Halves<Isa>, Whole>(in + i, 2 * count)), 4 * count);
  });
}

template <class Isa>
void to_double(const bf16* in, double* out, Index n) {
  using Floats = typename Isa::Floats;
  constexpr Index kHalf = kLanes<Isa> / 2;
  for_each_piece<kLanes<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    const Floats floats = widen_canonical<Isa>(load_some<Halves<Isa>, Whole>(in + i, 2 * count));
    const auto doubles = __builtin_convertvector(floats, Vector<double, 2 * sizeof floats>);
    const auto* bytes = reinterpret_cast<const char*>(&doubles);
    store_some<Whole>(out + i, load<Floats>(bytes), 8 * lesser(count, kHalf));
    if (count > kHalf) store_some<Whole>(out + i + kHalf, load<Floats>(bytes + sizeof floats), 8 * (count - kHalf));
  });
}

template <class Isa>
void scale(float alpha, bf16* x, Index n) {
  for_each_piece<kLanes<Isa>>(n, [&]<bool Whole>(Index i, Index count) BFBLAS_LAMBDA {
    const auto values = widen_canonical<Isa>(load_some<Halves<Isa>, Whole>(x + i, 2 * count));
    store_some<Whole>(x + i, Isa::round(values * alpha), 2 * count);
  });
}

}  // namespace
}  // namespace bfblas
