// The part of the SME kernel that runs in streaming mode, where NEON is illegal. The file is compiled for the general
// registers alone, so the compiler uses no vector register, and those named here keep their values between statements:
//
//   p0  the lanes of a vector that a panel fills     z0-z4    A and B
//   p1  the columns of a tile that C has             z30, z31 alpha and beta
#include "kernels/arm/sme.h"
#include "kernels/generic/prefetch.h"

#define BFBLAS_SME(text) ".arch armv8.2-a+sve2+sme\n" text

namespace bfblas {
namespace {

using sme::kSide;

// A caller with live ZA state leaves the place to save it in TPIDR2_EL0. Whoever needs ZA saves it there and clears the
// register, which tells the caller to restore it.
BFBLAS_INLINE void save_callers_za(Index vector_bytes) {
  struct LazySave {
    char* buffer;
    std::uint16_t slices;
  };
  const LazySave* lazy;
  asm volatile(BFBLAS_SME("mrs %0, tpidr2_el0") : "=r"(lazy));
  if (!lazy) return;
  for (Index slice = 0; lazy->buffer && slice < lazy->slices; ++slice) {
    asm volatile(BFBLAS_SME("mov x12, %0\n str za[w12, 0], [%1]")
                 :
                 : "r"(slice), "r"(lazy->buffer + slice * vector_bytes)
                 : "x12", "memory");
  }
  asm volatile(BFBLAS_SME("msr tpidr2_el0, xzr")::: "memory");
}

template <int Register>
BFBLAS_INLINE void load_unit(const char* panel, Index offset) {
  asm volatile(BFBLAS_SME("ld1b {z%c0.b}, p0/z, [%1, %2]") : : "i"(Register), "r"(panel), "r"(offset) : "memory");
}

template <int Tile, int A, int B>
BFBLAS_INLINE void bfmopa() {
  asm volatile(BFBLAS_SME("bfmopa za%c0.s, p0/m, p0/m, z%c1.h, z%c2.h") : : "i"(Tile), "i"(A), "i"(B));
}

// Rounds as updated() does.
template <int Tile>
BFBLAS_INLINE void write_tile(const Block& block, Index row, Index column, Index lanes) {
  const Index rows = lesser(lanes, block.m - row), columns = lesser(lanes, block.n - column);
  if (columns <= 0) return;
  asm volatile(BFBLAS_SME("whilelt p1.s, xzr, %0") : : "r"(columns) : "cc");
  const Update update = update_for(block);
  for (Index i = 0; i < rows; ++i) {
    const void* c = block.c + (row + i) * block.ldc + column;
    if (update == Update::kStore) {
      asm volatile(BFBLAS_SME("mov x12, %1\n st1w {za%c0h.s[w12, 0]}, p1, [%2]")
                   :
                   : "i"(Tile), "r"(i), "r"(c)
                   : "x12", "memory");
      continue;
    }
    asm volatile(BFBLAS_SME("mov x12, %1\n mova z0.s, p1/m, za%c0h.s[w12, 0]") : : "i"(Tile), "r"(i) : "x12");
    if (update == Update::kScale) {
      asm volatile(BFBLAS_SME("fmul z0.s, p1/m, z0.s, z30.s"));
    } else {
      asm volatile(BFBLAS_SME("ld1w {z1.s}, p1/z, [%0]") : : "r"(c) : "memory");
      if (update == Update::kBlend) asm volatile(BFBLAS_SME("fmul z1.s, p1/m, z1.s, z31.s"));
      asm volatile(BFBLAS_SME("fmad z0.s, p1/m, z30.s, z1.s"));
    }
    asm volatile(BFBLAS_SME("st1w {z0.s}, p1, [%0]") : : "r"(c) : "memory");
  }
}

// It takes all four tiles to hide BFMOPA's latency: two panels of A by two of B, or if Flat, one by four. `row` and
// `column` are those of the first tile, and the others have the same lanes of the next panels.
template <bool Flat>
BFBLAS_INLINE void multiply_four_tiles(const Block& block, Index row, Index column, Index lanes, Lookahead& lookahead) {
  // A panel past the edge is replaced by the first, and its sums are dropped.
  const auto at = [](const void* panels, Index stride, Index first, Index panel, Index lines) BFBLAS_LAMBDA {
    const Index line = first + panel * kSide < lines ? first + panel * kSide : first;
    return static_cast<const char*>(panels) + line / kSide * stride + line % kSide * 4;
  };
  const auto a = [&](int panel) BFBLAS_LAMBDA { return at(block.a, block.a_stride, row, panel, block.m); };
  const auto b = [&](int panel) BFBLAS_LAMBDA { return at(block.b, block.b_stride, column, panel, block.n); };
  const char *a0 = a(0), *b0 = b(0), *b1 = b(1), *third = Flat ? b(2) : a(1), *b3 = b(3);
  constexpr Index kUnitBytes = 4 * kSide;
  asm volatile(BFBLAS_SME("zero {za}"));
  for (Index offset = 0, end = ceil_div(block.k, 2) * kUnitBytes; offset < end;) {
    Index stop = end;
    if (lookahead.has_upcoming()) lookahead.burst(), stop = lesser(end, offset + lookahead.burst_steps() * kUnitBytes);
    for (; offset < stop; offset += kUnitBytes) {
      load_unit<0>(a0, offset), load_unit<1>(b0, offset), load_unit<2>(b1, offset), load_unit<3>(third, offset);
      bfmopa<0, 0, 1>(), bfmopa<1, 0, 2>();
      if (Flat) {
        load_unit<4>(b3, offset), bfmopa<2, 0, 3>(), bfmopa<3, 0, 4>();
      } else {
        bfmopa<2, 3, 1>(), bfmopa<3, 3, 2>();
      }
    }
  }
  write_tile<0>(block, row, column, lanes);
  write_tile<1>(block, row, column + kSide, lanes);
  write_tile<2>(block, Flat ? row : row + kSide, Flat ? column + 2 * kSide : column, lanes);
  write_tile<3>(block, Flat ? row : row + kSide, column + (Flat ? 3 : 1) * kSide, lanes);
}

}  // namespace

void sme::multiply_streaming(const Block& block) {
  Lookahead lookahead{};
  if (block.prefetches) {
    lookahead = Lookahead::over(block, 2 * kSide, ceil_div(ceil_div(block.m, kSide) * ceil_div(block.n, kSide), 4),
                                ceil_div(block.k, 2));
  }
  Index vector_bytes;
  asm volatile(".inst 0x04bf5820 + 9\n mov %0, x9"
               : "=r"(vector_bytes)
               :
               : "x9");  // rdsvl x9, 1, which binutils 2.40 lacks
  save_callers_za(vector_bytes);
  const Index lanes = lesser<Index>(vector_bytes / 4, kSide);
  asm volatile(BFBLAS_SME("smstart\n whilelt p0.b, xzr, %0\n dup z30.s, %w1\n dup z31.s, %w2")
               :
               : "r"(4 * lanes), "r"(load<std::uint32_t>(&block.alpha)), "r"(load<std::uint32_t>(&block.beta))
               : "cc", "memory");
  for (Index row = 0; row < block.m; row += 2 * kSide) {
    const bool flat = block.m - row <= kSide;
    for (Index column = 0; column < block.n; column += (flat ? 4 : 2) * kSide) {
      for (Index i = row; i < lesser(block.m, row + kSide); i += lanes) {
        for (Index j = column; j < lesser(block.n, column + kSide); j += lanes) {
          flat ? multiply_four_tiles<true>(block, i, j, lanes, lookahead)
               : multiply_four_tiles<false>(block, i, j, lanes, lookahead);
        }
      }
    }
  }
  asm volatile(BFBLAS_SME("smstop")::: "memory");
}

}  // namespace bfblas
