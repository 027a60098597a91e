// The x86 intrinsics, and the instructions that are better written out. The tests put a software model in this file's
// place, to run the AVX-512 and AMX kernels on any machine.
#pragma once

// g++ 12 warns about the deliberately undefined vectors inside its own header.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "kernels/generic/vector.h"

#ifdef BFBLAS_AVX512
namespace bfblas::x86 {
namespace {

using Floats = Vector<float, 64>;
using FourBytes = char[4];

// As volatile, a multiply stays in its place, and g++ does not move the loads ahead until the tile spills.
BFBLAS_INLINE Floats vfmadd(Floats sum, Floats a, Floats b) {
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}
BFBLAS_INLINE Floats vfmadd(Floats sum, Floats a, const char* broadcast) {
  asm volatile("vfmadd231ps %2%{1to16%}, %1, %0"
               : "+v"(sum)
               : "v"(a), "m"(*reinterpret_cast<const FourBytes*>(broadcast)));
  return sum;
}
BFBLAS_INLINE Floats vdpbf16ps(Floats sum, Floats a, Floats b) {
  asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}
BFBLAS_INLINE Floats vdpbf16ps(Floats sum, Floats a, const char* broadcast) {
  asm volatile("vdpbf16ps %2%{1to16%}, %1, %0"
               : "+v"(sum)
               : "v"(a), "m"(*reinterpret_cast<const FourBytes*>(broadcast)));
  return sum;
}

// The values of two half registers in turn.
BFBLAS_INLINE Floats zip_halves(Vector<bf16, 32> a, Vector<bf16, 32> b) {
  const auto picks = (iota<Vector<bf16, 64>>() >> 1) | (iota<Vector<bf16, 64>>() & 1) << 5;
#ifdef __clang__
  return as<Floats>(_mm512_permutex2var_epi16(_mm512_castsi256_si512(as<__m256i>(a)), as<__m512i>(picks),
                                              _mm512_castsi256_si512(as<__m256i>(b))));
#else
  // As an intrinsic, g++ 12 copies both halves twice to widen them.
  auto zipped = as<Floats>(picks);
  asm("vpermi2w %g2, %g1, %0" : "+v"(zipped) : "v"(a), "v"(b));
  return zipped;
#endif
}

// Keeps a value that is used twice from being loaded twice.
template <class V>
BFBLAS_INLINE V in_register(V value) {
  asm("" : "+v"(value));
  return value;
}

// AMX. The compilers' own intrinsics do not say which memory they touch.
BFBLAS_INLINE void ldtilecfg(const void* from) { asm volatile("ldtilecfg (%0)" : : "r"(from) : "memory"); }
BFBLAS_INLINE void sttilecfg(void* to) { asm volatile("sttilecfg (%0)" : : "r"(to) : "memory"); }
BFBLAS_INLINE void tilerelease() { asm volatile("tilerelease"); }

template <int Tile>
BFBLAS_INLINE void tilezero() {
  asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
}
template <int Tile>
BFBLAS_INLINE void tileloadd(const void* from, Index stride) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(Tile) : "memory");
}
template <int Tile>
BFBLAS_INLINE void tilestored(void* to, Index stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(Tile) : "memory");
}
template <int Sums, int A, int B>
BFBLAS_INLINE void tdpbf16ps() {
  asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(A), "i"(B));
}

}  // namespace
}  // namespace bfblas::x86
#endif
