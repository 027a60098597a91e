// Reference conversions, written apart from the library's.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace bfblas::test {

inline float widen(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

// Rounds once, to nearest even. Denormals become signed zero.
inline uint16_t round_to_bf16(double value) {
  if (std::isnan(value)) return 0x7fc0;
  if (std::abs(value) < 0x1p-126) return std::signbit(value) ? 0x8000 : 0;
  constexpr int kDroppedBits = 52 - 7;
  constexpr uint64_t kUnit = uint64_t{1} << kDroppedBits;
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t dropped = bits % kUnit;
  const bool up = dropped > kUnit / 2 || (dropped == kUnit / 2 && (bits & kUnit) != 0);
  const auto rounded = std::bit_cast<double>(bits - dropped + (up ? kUnit : 0));
  return std::bit_cast<uint32_t>(static_cast<float>(rounded)) >> 16;
}

inline double nearest_bf16(double value) { return widen(round_to_bf16(value)); }

// The same for a result of arithmetic, which may be a denormal.
inline double nearest_result(double value) {
  return std::abs(value) < 0x1p-126 ? std::nearbyint(value * 0x1p133) * 0x1p-133 : nearest_bf16(value);
}

}  // namespace bfblas::test
