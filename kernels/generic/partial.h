// Loads and stores of the first bytes of a vector, which touch no other memory. The count is even and at most the
// vector's size; load_part fills the rest with zeros. load_padded fills it with NaN, for lanes that take part in
// arithmetic and are then dropped: zero times an infinity would raise an exception that no real element does.
#pragma once

#include "kernels/generic/vector.h"

#ifdef BFBLAS_AVX512
#include "kernels/x86/intrinsics.h"
#endif

namespace bfblas {
namespace {

// Quiet as bf16, and twice over as a float.
constexpr bf16 kNan = 0x7fc0;

#ifdef BFBLAS_AVX512

constexpr bool kHasMasks = true;

template <class V>
BFBLAS_INLINE V load_part(const void* from, Index bytes) {
  const std::uint32_t mask = _bzhi_u32(~0U, bytes >> 1);
  if constexpr (sizeof(V) == 64) {
    return as<V>(_mm512_maskz_loadu_epi16(mask, from));
  } else {
    return as<V>(_mm256_maskz_loadu_epi16(mask, from));
  }
}

template <class V>
BFBLAS_INLINE V load_padded(const void* from, Index bytes) {
  const std::uint32_t mask = _bzhi_u32(~0U, bytes >> 1);
  const auto nans = Vector<bf16, sizeof(V)>{} + kNan;
  if constexpr (sizeof(V) == 64) {
    return as<V>(_mm512_mask_loadu_epi16(as<__m512i>(nans), mask, from));
  } else {
    return as<V>(_mm256_mask_loadu_epi16(as<__m256i>(nans), mask, from));
  }
}

template <class V>
BFBLAS_INLINE void store_part(void* to, V value, Index bytes) {
  const std::uint32_t mask = _bzhi_u32(~0U, bytes >> 1);
  if constexpr (sizeof(V) == 64) {
    _mm512_mask_storeu_epi16(to, mask, as<__m512i>(value));
  } else {
    _mm256_mask_storeu_epi16(to, mask, as<__m256i>(value));
  }
}

#else

constexpr bool kHasMasks = false;

template <class V>
BFBLAS_INLINE V load_part(const void* from, Index bytes) {
  if (bytes == sizeof(V)) return load<V>(from);
  const char* rest = static_cast<const char*>(from) + (bytes & ~7);
  std::uint64_t last = bytes & 2 ? load<bf16>(rest + (bytes & 4)) : 0;
  if (bytes & 4) last = last << 32 | load<std::uint32_t>(rest);
  Vector<std::uint64_t, sizeof(V)> words{};
  BFBLAS_UNROLL
  for (int i = 0; i < int{sizeof(V) / 8}; ++i) {
    if (i < bytes >> 3) words[i] = load<std::uint64_t>(static_cast<const char*>(from) + 8 * i);
    if (i == bytes >> 3) words[i] = last;
  }
  return as<V>(words);
}

template <class V>
BFBLAS_INLINE V load_padded(const void* from, Index bytes) {
  using H = Vector<std::int16_t, sizeof(V)>;
  return as<V>(load_part<H>(from, bytes) | ((iota<H>() >= static_cast<std::int16_t>(bytes >> 1)) & kNan));
}

template <class V>
BFBLAS_INLINE void store_part(void* to, V value, Index bytes) {
  if (bytes == sizeof(V)) return store(to, value);
  const auto words = as<Vector<std::uint64_t, sizeof(V)> >(value);
  char* rest = static_cast<char*>(to);
  std::uint64_t last = words[0];
  BFBLAS_UNROLL
  for (int i = 1; i < int{sizeof(V) / 8}; ++i) {
    if (i > bytes >> 3) break;
    store(rest, last);
    rest += 8;
    last = words[i];
  }
  if (bytes & 4) store(rest, static_cast<std::uint32_t>(last));
  if (bytes & 2) store(rest + (bytes & 4), static_cast<bf16>(last >> (bytes & 4) * 8));
}

#endif

// The same, for code that is instantiated once for whole vectors and once for the edge.
template <class V, bool Whole, bool Padded = false>
BFBLAS_INLINE V load_some(const void* from, Index bytes) {
  return Whole ? load<V>(from) : Padded ? load_padded<V>(from, bytes) : load_part<V>(from, bytes);
}

template <bool Whole, class V>
BFBLAS_INLINE void store_some(void* to, V value, Index bytes) {
  Whole ? store(to, value) : store_part(to, value, bytes);
}

template <class V, int Count>
struct Registers {
  using Register = V;
  V at[Count];
};

template <class R, bool Whole, bool Padded = false>
BFBLAS_INLINE R load_registers(const void* from, Index bytes) {
  constexpr Index kSize = sizeof(typename R::Register);
  R registers{};
  BFBLAS_UNROLL
  for (Index offset = 0; offset < Index{sizeof(R)}; offset += kSize) {
    if (Padded) registers.at[offset / kSize] = as<typename R::Register>(Vector<bf16, kSize>{} + kNan);
    if (!Whole && offset >= bytes) continue;
    registers.at[offset / kSize] = load_some<typename R::Register, Whole, Padded>(
        static_cast<const char*>(from) + offset, lesser(bytes - offset, kSize));
  }
  return registers;
}

template <bool Whole, class V, int Count>
BFBLAS_INLINE void store_registers(void* to, const Registers<V, Count>& registers, Index bytes) {
  constexpr Index kSize = sizeof(V);
  BFBLAS_UNROLL
  for (Index offset = 0; offset < Count * kSize; offset += kSize) {
    if (!Whole && offset >= bytes) break;
    store_some<Whole>(static_cast<char*>(to) + offset, registers.at[offset / kSize], lesser(bytes - offset, kSize));
  }
}

// Calls body<Whole>(first, count) for each span of Width in [0, size).
template <int Width, class Body>
BFBLAS_INLINE void for_each_span(Index size, Body body) {
  Index first = 0;
  for (; first + Width <= size; first = opaque(first + Width)) body.template operator()<true>(first, Width);
  if (first < size) body.template operator()<false>(first, size - first);
}

}  // namespace
}  // namespace bfblas
