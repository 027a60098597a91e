// Packing. A unit is kDepth values of K for kGroup lines, as the kGroupVectors vectors that a kernel loads.
#pragma once

#include "kernels/generic/partial.h"

namespace bfblas {
namespace {

// B keeps the vectors of a unit together in one panel. A has a panel for each of them, so that tiles of any height can
// share one layout.
template <class Isa, bool PanelPerVector>
struct PanelWriter {
  using Piece = typename Isa::Piece;
  static constexpr int kPieces = Isa::kGroup * Isa::kDepth * Isa::kElementBytes / sizeof(Piece);

  char* panels;
  Index stride;

  BFBLAS_INLINE PanelWriter at(Index line, Index k) const {
    const Index group = static_cast<std::uint64_t>(line) / Isa::kGroup;
    const Index unit = static_cast<std::uint64_t>(k) / Isa::kDepth;
    return {panels + (PanelPerVector ? group * kPieces * stride + unit * sizeof(Piece)
                                     : group * stride + unit * kPieces * sizeof(Piece)),
            stride};
  }

  BFBLAS_INLINE void put(int unit, const typename Isa::Floats* vectors) const {
    constexpr int kPiecesInVector = kPieces / Isa::kGroupVectors;
    BFBLAS_UNROLL
    for (int i = 0; i < kPieces; ++i) {
      const char* vector = reinterpret_cast<const char*>(&vectors[i / kPiecesInVector]);
      store(panels + (PanelPerVector ? i * stride + unit * sizeof(Piece) : (unit * kPieces + i) * sizeof(Piece)),
            load<Piece>(vector + i % kPiecesInVector * sizeof(Piece)));
    }
  }
};

// A copy cannot alias the stores. It goes field by field, as wider loads would stall on the caller's stores.
BFBLAS_INLINE Operand copy_of(const Operand& operand) { return {operand.data, operand.line_stride, operand.k_stride}; }

// Count vectors, `stride` elements apart. At an edge, only `vectors` of `elements` each exist and the rest is zero.
template <bool AllVectors, bool AllElements, class V, int Count>
BFBLAS_INLINE void load_brick(const bf16* from, Index stride, Index vectors, Index elements, V (&brick)[Count]) {
  BFBLAS_UNROLL
  for (int i = 0; i < Count; ++i) {
    brick[i] = V{};
    if (AllVectors || i < vectors) {
      brick[i] = load_some<V, AllElements>(from, 2 * elements);
      from = opaque(from + stride);
    }
  }
}

// Goes along a few rows of the source at a time, so that both the reads and the writes cover whole cache lines.
template <class Isa, class Writer>
BFBLAS_INLINE void pack_across(const Operand& operand, Index lines, Index k, const Writer writer) {
  const Operand source = copy_of(operand);
  constexpr int kRows = 8;
  for_each_piece<kRows>(k, [&]<bool AllRows>(Index l, Index rows) BFBLAS_LAMBDA {
    for_each_piece<Isa::kGroup>(lines, [&]<bool AllLines>(Index j, Index count) BFBLAS_LAMBDA {
      typename Isa::Slice brick[kRows];
      load_brick<AllRows, AllLines>(source.data + l * source.k_stride + j, source.k_stride, rows, count, brick);
      const Writer to = writer.at(j, l);
      BFBLAS_UNROLL
      for (int unit = 0; unit < kRows / Isa::kDepth; ++unit) {
        typename Isa::Floats vectors[Isa::kGroupVectors];
        Isa::interleave(brick + unit * Isa::kDepth, vectors);
        to.put(unit, vectors);
      }
    });
  });
}

template <class Isa, class Writer>
BFBLAS_INLINE void pack_along(const Operand& operand, Index lines, Index k, const Writer writer) {
  const Operand source = copy_of(operand);
  for_each_piece<Isa::kGroup>(lines, [&]<bool AllLines>(Index j, Index count) BFBLAS_LAMBDA {
    for_each_piece<kRun<Isa>>(k, [&]<bool WholeRun>(Index l, Index length) BFBLAS_LAMBDA {
      typename Isa::Run brick[Isa::kGroup];
      load_brick<AllLines, WholeRun>(source.data + j * source.line_stride + l, source.line_stride, count, length,
                                     brick);
      typename Isa::Floats units[kRun<Isa> / Isa::kDepth][Isa::kGroupVectors];
      Isa::arrange(brick, units);
      const Writer to = writer.at(j, l);
      BFBLAS_UNROLL
      for (int unit = 0; unit < kRun<Isa> / Isa::kDepth; ++unit) to.put(unit, units[unit]);
    });
  });
}

template <class Isa, bool PanelPerVector>
void pack_panels(const Operand& source, Index lines, Index k, void* panels, Index stride) {
  const PanelWriter<Isa, PanelPerVector> writer{static_cast<char*>(panels), stride};
  source.k_stride == 1 ? pack_along<Isa>(source, lines, k, writer) : pack_across<Isa>(source, lines, k, writer);
}

// All the lines of a unit side by side, for tiles that broadcast each row from wherever it is.
template <class Isa>
struct UnitWriter {
  char* units;
  Index stride;

  BFBLAS_INLINE UnitWriter at(Index line, std::uint64_t k) const {
    return {units + k / Isa::kDepth * stride + line * Isa::kDepth * Isa::kElementBytes, stride};
  }
  BFBLAS_INLINE void put(int unit, const typename Isa::Floats* vectors) const {
    store(units + unit * stride, *vectors);
  }
};

template <class Isa>
void pack_units(const Operand& source, Index lines, Index k, void* units, Index stride) {
  pack_across<Isa>(source, lines, k, UnitWriter<Isa>{static_cast<char*>(units), stride});
}

template <class Isa>
BFBLAS_INLINE void transpose_rows(const Operand& operand, Index lines, Index k, char* rows, Index stride) {
  const Operand source = copy_of(operand);

  for_each_piece<kRun<Isa>>(k, [&]<bool WholeRun>(Index l, Index length) BFBLAS_LAMBDA {
    for_each_piece<Isa::kGroup>(lines, [&]<bool AllLines>(Index i, Index count) BFBLAS_LAMBDA {
      typename Isa::Slice brick[kRun<Isa>];
      load_brick<WholeRun, AllLines>(source.data + l * source.k_stride + i, source.k_stride, length, count, brick);
      typename Isa::Run runs[Isa::kGroup];
      Isa::transpose(brick, runs);
      char* to = rows + i * stride + 2 * l;
      BFBLAS_UNROLL
      for (int line = 0; line < Isa::kGroup; ++line) store(to + line * stride, runs[line]);
    });
  });
}

template <class Isa>
void pack_rows(const Operand& source, Index lines, Index k, void* rows, Index stride) {
  if (source.k_stride != 1 && lines > 1) return transpose_rows<Isa>(source, lines, k, static_cast<char*>(rows), stride);
  for (Index i = 0; i < lines; ++i) {
    const bf16* from = source.data + i * source.line_stride;
    bf16* to = reinterpret_cast<bf16*>(static_cast<char*>(rows) + i * stride);
    if (const Index step = source.k_stride; step != 1) {
      for (Index l = 0; l < k; ++l) to[l] = from[l * step];
    } else {
      for_each_piece<kRun<Isa>>(k, [&]<bool Whole>(Index l, Index length) BFBLAS_LAMBDA {
        store(to + l, load_some<typename Isa::Run, Whole>(from + l, 2 * length));
      });
    }
  }
}

}  // namespace
}  // namespace bfblas
