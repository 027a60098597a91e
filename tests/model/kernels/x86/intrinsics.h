// A software model of the AVX-512 and AMX instructions that the kernels use, written from Intel's descriptions. It
// stands in for kernels/x86/intrinsics.h, so the kernels' own source runs on any x86 machine. It is never in the
// library.
#pragma once

#include "kernels/generic/vector.h"
#include "tests/model/instructions.h"

// NOLINTBEGIN(readability-identifier-naming): Intel's names
namespace bfblas {
namespace {

using __m512 = Vector<float, 64>;
using __m512d = Vector<double, 64>;
using __m512i = Vector<bf16, 64>;
using __m256 = Vector<float, 32>;
using __m256i = Vector<bf16, 32>;
using __m128i = Vector<bf16, 16>;
constexpr int _MM_FROUND_TO_ZERO = 3, _MM_FROUND_NO_EXC = 8;

// The vector whose element i is element(i).
template <class V, class Element>
V each(Element element) {
  V result;
  for (int i = 0; i < kElements<V>; ++i) result[i] = element(i);
  return result;
}

inline std::uint32_t _bzhi_u32(std::uint32_t value, std::uint32_t bits) {
  return (bits & 0xff) < 32 ? value & ((1U << (bits & 0xff)) - 1) : value;
}

// Lanes outside the mask touch no memory.
template <class V>
V load_masked(V others, std::uint32_t mask, const void* from) {
  return each<V>([&](int i) { return mask >> i & 1 ? load<bf16>(static_cast<const char*>(from) + 2 * i) : others[i]; });
}
template <class V>
void store_masked(void* to, std::uint32_t mask, V values) {
  for (int i = 0; i < kElements<V>; ++i) {
    if (mask >> i & 1) store<bf16>(static_cast<char*>(to) + 2 * i, values[i]);
  }
}
constexpr auto _mm512_mask_loadu_epi16 = load_masked<__m512i>;
constexpr auto _mm256_mask_loadu_epi16 = load_masked<__m256i>;
constexpr auto _mm512_mask_storeu_epi16 = store_masked<__m512i>;
constexpr auto _mm256_mask_storeu_epi16 = store_masked<__m256i>;

template <class V>
V fused_multiply_add(V a, V b, V c) {
  return each<V>([&](int i) { return __builtin_fmaf(a[i], b[i], c[i]); });
}
constexpr auto _mm512_fmadd_ps = fused_multiply_add<__m512>;
constexpr auto _mm_fmadd_ps = fused_multiply_add<Quad>;

inline __m512 _mm512_shuffle_ps(__m512 a, __m512 b, int picks) {
  return each<__m512>([&](int i) { return (i % 4 < 2 ? a : b)[i / 4 * 4 + (picks >> i % 4 * 2 & 3)]; });
}
inline __m512 _mm512_shuffle_f32x4(__m512 a, __m512 b, int picks) {
  return each<__m512>([&](int i) { return (i < 8 ? a : b)[(picks >> i / 4 * 2 & 3) * 4 + i % 4]; });
}
inline __m512i _mm512_shuffle_epi8(__m512i table, __m512i indices) {
  using B = Vector<std::uint8_t, 64>;
  const auto entries = as<B>(table), picks = as<B>(indices);
  return as<__m512i>(each<B>([&](int i) { return picks[i] & 0x80 ? 0 : entries[i / 16 * 16 + picks[i] % 16]; }));
}
inline __m512i _mm512_maskz_permutexvar_epi16(std::uint32_t mask, __m512i picks, __m512i values) {
  return each<__m512i>([&](int i) { return mask >> i & 1 ? values[picks[i] % 32] : 0; });
}
inline __m512i _mm512_broadcast_i32x4(__m128i lane) {
  return each<__m512i>([&](int i) { return lane[i % 8]; });
}
inline __m512i _mm512_set1_epi32(std::int32_t value) { return as<__m512i>(Vector<std::int32_t, 64>{} + value); }
inline __m512i _mm512_cvtepu16_epi32(__m256i values) {
  return each<__m512i>([&](int i) { return i % 2 ? 0 : values[i / 2]; });
}
inline __m256i _mm512_extracti64x4_epi64(__m512i values, int half) {
  return each<__m256i>([&](int i) { return values[16 * half + i]; });
}
inline __m256i _mm512_castsi512_si256(__m512i values) { return _mm512_extracti64x4_epi64(values, 0); }
inline __m512 _mm512_castps256_ps512(__m256 values) {
  return each<__m512>([&](int i) { return values[i % 8]; });
}
inline __m512 _mm512_insertf32x8(__m512 values, __m256 half, int at) {
  return each<__m512>([&](int i) { return i / 8 == at ? half[i % 8] : values[i]; });
}
inline __m256 _mm512_cvt_roundpd_ps(__m512d values, int /*towards zero, quietly*/) {
  return each<__m256>([&](int i) { return model::truncate(values[i]); });
}
inline __m512i _mm512_cvtne2ps_pbh(__m512 high, __m512 low) {
  return each<__m512i>([&](int i) { return model::to_bf16((i < 16 ? low : high)[i % 16]); });
}
inline unsigned _mm512_fpclass_ps_mask(__m512 values, int /*denormal*/) {
  unsigned mask = 0;
  for (int i = 0; i < 16; ++i) mask |= unsigned{(as<std::uint32_t>(values[i]) << 1) - 1 < 0xffffff} << i;
  return mask;
}
inline bool _kortestz_mask16_u8(unsigned a, unsigned b) { return (a | b) == 0; }

}  // namespace

namespace x86 {
namespace {

using Floats = __m512;

inline Floats broadcast(const char* from) { return as<Floats>(_mm512_set1_epi32(load<std::int32_t>(from))); }
inline Floats vfmadd(Floats sum, Floats a, Floats b) { return _mm512_fmadd_ps(a, b, sum); }
inline Floats vfmadd(Floats sum, Floats a, const char* b) { return vfmadd(sum, a, broadcast(b)); }
inline Floats vdpbf16ps(Floats sum, Floats a, Floats b) { return model::vdpbf16ps(&sum, &a, &b), sum; }
inline Floats vdpbf16ps(Floats sum, Floats a, const char* b) { return vdpbf16ps(sum, a, broadcast(b)); }
inline Floats zip_halves(__m256i a, __m256i b) {
  return as<Floats>(each<__m512i>([&](int i) { return (i % 2 ? b : a)[i / 2]; }));
}
template <class V>
V in_register(V value) {
  return value;
}

inline void ldtilecfg(const void* from) { model::ldtilecfg(from); }
inline void sttilecfg(void* to) { model::sttilecfg(to); }
inline void tilerelease() { model::tilerelease(); }
template <int Tile>
void tilezero() {
  model::tilezero(Tile);
}
template <int Tile>
void tileloadd(const void* from, Index stride) {
  model::tileloadd(Tile, from, stride);
}
template <int Tile>
void tilestored(void* to, Index stride) {
  model::tilestored(Tile, to, stride);
}
template <int Sums, int A, int B>
void tdpbf16ps() {
  model::tdpbf16ps(Sums, A, B);
}

}  // namespace
}  // namespace x86
}  // namespace bfblas
// NOLINTEND(readability-identifier-naming)
