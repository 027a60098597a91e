// Loads and stores of the first bytes of a vector, which touch no other memory. The count is even and at most the
// vector's size; load_part fills the rest with zeros. load_padded fills it with NaN, for lanes that take part in
// arithmetic and are then dropped: zero times an infinity would raise an exception that no real element does.
#pragma once

#include "kernels/generic/vector.h"

#if defined(BFBLAS_AVX512) || defined(__AVX2__)
#include "kernels/x86/intrinsics.h"
#endif

namespace bfblas {
namespace {

// Quiet as bf16, and twice over as a float.
constexpr bf16 kNan = 0x7fc0;

#ifdef BFBLAS_AVX512
constexpr bool kHasMasks = true;

template <class V>
BFBLAS_INLINE V load_over(Vector<bf16, sizeof(V)> rest, const void* from, Index bytes) {
  const std::uint32_t mask = _bzhi_u32(~0U, bytes >> 1);
  if constexpr (sizeof(V) == 64) {
    return as<V>(_mm512_mask_loadu_epi16(as<__m512i>(rest), mask, from));
  } else {
    return as<V>(_mm256_mask_loadu_epi16(as<__m256i>(rest), mask, from));
  }
}
#else
constexpr bool kHasMasks = false;
#endif

template <class V>
BFBLAS_INLINE V load_part(const void* from, Index bytes) {
  const char* first = static_cast<const char*>(from);
  if constexpr (sizeof(V) == 16) {
    using Two = Vector<std::uint64_t, 16>;
    if (bytes == 16) return load<V>(from);
    const char* rest = first + (bytes & 8);
    std::uint64_t last = bytes & 2 ? load<bf16>(rest + (bytes & 4)) : 0;
    if (bytes & 4) last = last << 32 | load<std::uint32_t>(rest);
    return as<V>(bytes & 8 ? Two{load<std::uint64_t>(from), last} : Two{last, 0});
  } else {
#if defined(BFBLAS_AVX512)
    return load_over<V>(Vector<bf16, sizeof(V)>{}, from, bytes);
#elif defined(__AVX2__)
    // VPMASKMOV would do, but before Zen 4 it is slower than these branches.
    const auto part = load_part<__m128i>(first + (bytes > 16 ? 16 : 0), bytes > 16 ? bytes - 16 : bytes);
    return as<V>(bytes > 16 ? _mm256_set_m128i(part, load<__m128i>(from)) : _mm256_zextsi128_si256(part));
#endif
  }
}

template <class V>
BFBLAS_INLINE V load_padded(const void* from, Index bytes) {
  using H = Vector<std::int16_t, sizeof(V)>;
#ifdef BFBLAS_AVX512
  if constexpr (sizeof(V) > 16) return load_over<V>(Vector<bf16, sizeof(V)>{} + kNan, from, bytes);
#endif
  return as<V>(load_part<H>(from, bytes) | ((iota<H>() >= static_cast<std::int16_t>(bytes >> 1)) & kNan));
}

template <class V>
BFBLAS_INLINE void store_part(void* to, V value, Index bytes) {
  char* rest = static_cast<char*>(to);
  if constexpr (sizeof(V) == 16) {
    if (bytes == 16) return store(to, value);
    const auto words = as<Vector<std::uint64_t, 16>>(value);
    std::uint64_t last = words[0];
    if (bytes & 8) store(rest, last), rest += 8, last = words[1];
    if (bytes & 4) store(rest, static_cast<std::uint32_t>(last)), rest += 4, last >>= 32;
    if (bytes & 2) store(rest, static_cast<bf16>(last));
  } else {
#if defined(BFBLAS_AVX512)
    const std::uint32_t mask = _bzhi_u32(~0U, bytes >> 1);
    if constexpr (sizeof(V) == 64) {
      _mm512_mask_storeu_epi16(to, mask, as<__m512i>(value));
    } else {
      _mm256_mask_storeu_epi16(to, mask, as<__m256i>(value));
    }
#elif defined(__AVX2__)
    __m128i part = _mm256_castsi256_si128(as<__m256i>(value));
    if (bytes > 16) store(rest, part), rest += 16, bytes -= 16, part = _mm256_extracti128_si256(as<__m256i>(value), 1);
    store_part(rest, part, bytes);
#endif
  }
}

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
  const char* next = static_cast<const char*>(from);
  R registers;
  BFBLAS_UNROLL
  for (auto& part : registers.at) {
    if (Whole || bytes > 0) {
      part = load_some<typename R::Register, Whole, Padded>(next, lesser(bytes, kSize));
      next += lesser(bytes, kSize);
      bytes -= kSize;
    } else {
      part = as<typename R::Register>(Vector<bf16, kSize>{} + (Padded ? kNan : bf16{0}));
    }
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
