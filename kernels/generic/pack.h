// Packing. A unit is kKr values of K for kNr lines, as the kUnitVectors vectors that a kernel loads.
#pragma once

#include <type_traits>

#include "kernels/generic/convert.h"

namespace bfblas {
namespace {

// A is packed nr lines at a time too, but into narrower panels, so that tiles of any height can share one layout.
template <class Isa, bool ForA>
struct PanelWriter {
  using Part = std::conditional_t<ForA, typename Isa::UnitOfA, typename Isa::Floats>;
  static constexpr int kParts = Isa::kNr * Isa::kKr * Isa::kElementBytes / sizeof(Part);

  char* panels;
  Index stride;

  BFBLAS_INLINE PanelWriter at(Index line, Index k) const {
    const Index panel = static_cast<std::uint64_t>(line) / Isa::kNr;
    const Index unit = static_cast<std::uint64_t>(k) / Isa::kKr;
    return {
        panels + (ForA ? panel * kParts * stride + unit * sizeof(Part) : panel * stride + unit * kParts * sizeof(Part)),
        stride};
  }

  BFBLAS_INLINE void put(int unit, const typename Isa::Floats* vectors) const {
    constexpr int kPartsInVector = kParts / Isa::kUnitVectors;
    BFBLAS_UNROLL
    for (int i = 0; i < kParts; ++i) {
      const char* vector = reinterpret_cast<const char*>(&vectors[i / kPartsInVector]);
      store(panels + (ForA ? i * stride + unit * sizeof(Part) : (unit * kParts + i) * sizeof(Part)),
            load<Part>(vector + i % kPartsInVector * sizeof(Part)));
    }
  }
};

// A copy cannot alias the stores. It goes field by field, as wider loads would stall on the caller's stores.
BFBLAS_INLINE Lines copy_of(const Lines& operand) { return {operand.data, operand.line_stride, operand.k_stride}; }

// Count vectors, `stride` elements apart. At an edge, only `vectors` of `elements` each exist. Missing values of K are
// zero. Missing lines are NaN if they would be multiplied in fp32, as load_padded explains.
template <bool AllVectors, bool AllElements, bool NanVectors, bool NanElements, class V, int Count>
BFBLAS_INLINE void load_brick(const bf16* from, Index stride, Index vectors, Index elements, V (&brick)[Count]) {
  BFBLAS_UNROLL
  for (int i = 0; i < Count; ++i) {
    brick[i] = V{} + (NanVectors ? kNan : bf16{0});
    if (AllVectors || i < vectors) {
      brick[i] = load_some<V, AllElements, NanElements>(from, 2 * elements);
      from = opaque(from + stride);
    }
  }
}

// Goes along a few rows of the source at a time, so that both the reads and the writes cover whole cache lines.
template <class Isa, class Writer>
BFBLAS_INLINE void pack_across(const Lines& operand, Index lines, Index k, const Writer writer) {
  const Lines source = copy_of(operand);
  constexpr int kRows = 8;
  for_each_span<kRows>(k, [&]<bool AllRows>(Index l, Index rows) BFBLAS_LAMBDA {
    for_each_span<Isa::kNr>(lines, [&]<bool AllLines>(Index j, Index count) BFBLAS_LAMBDA {
      typename Isa::Slice brick[kRows];
      load_brick<AllRows, AllLines, false, kWidens<Isa>>(source.data + l * source.k_stride + j, source.k_stride, rows,
                                                         count, brick);
      const Writer to = writer.at(j, l);
      BFBLAS_UNROLL
      for (int unit = 0; unit < kRows / Isa::kKr; ++unit) {
        typename Isa::Floats vectors[Isa::kUnitVectors];
        Isa::interleave(brick + unit * Isa::kKr, vectors);
        to.put(unit, vectors);
      }
    });
  });
}

template <class Isa, class Writer>
BFBLAS_INLINE void pack_along(const Lines& operand, Index lines, Index k, const Writer writer) {
  const Lines source = copy_of(operand);
  for_each_span<Isa::kNr>(lines, [&]<bool AllLines>(Index j, Index count) BFBLAS_LAMBDA {
    for_each_span<kRun<Isa>>(k, [&]<bool WholeRun>(Index l, Index length) BFBLAS_LAMBDA {
      typename Isa::Run brick[Isa::kNr];
      load_brick<AllLines, WholeRun, kWidens<Isa>, false>(source.data + j * source.line_stride + l, source.line_stride,
                                                          count, length, brick);
      typename Isa::Floats units[kRun<Isa> / Isa::kKr][Isa::kUnitVectors];
      Isa::arrange(brick, units);
      const Writer to = writer.at(j, l);
      BFBLAS_UNROLL
      for (int unit = 0; unit < kRun<Isa> / Isa::kKr; ++unit) to.put(unit, units[unit]);
    });
  });
}

template <class Isa, bool ForA>
void pack_panels(const Lines& source, Index lines, Index k, void* panels, Index stride) {
  const PanelWriter<Isa, ForA> writer{static_cast<char*>(panels), stride};
  source.k_stride == 1 ? pack_along<Isa>(source, lines, k, writer) : pack_across<Isa>(source, lines, k, writer);
}

// All the lines of a unit side by side, for tiles that broadcast each row from wherever it is.
template <class Isa>
struct UnitWriter {
  char* units;
  Index stride;

  BFBLAS_INLINE UnitWriter at(Index line, std::uint64_t k) const {
    return {units + k / Isa::kKr * stride + line * Isa::kKr * Isa::kElementBytes, stride};
  }
  BFBLAS_INLINE void put(int unit, const typename Isa::Floats* vectors) const {
    store(units + unit * stride, *vectors);
  }
};

template <class Isa>
void pack_units(const Lines& source, Index lines, Index k, void* units, Index stride) {
  pack_across<Isa>(source, lines, k, UnitWriter<Isa>{static_cast<char*>(units), stride});
}

template <class Isa, bool Widen>
BFBLAS_INLINE void put_run(char* row, Index l, typename Isa::Run run) {
  if constexpr (Widen) {
    BFBLAS_UNROLL
    for (int first = 0; first < kRun<Isa>; first += Isa::kNr) {
      typename Isa::Floats vectors[Isa::kUnitVectors];
      Isa::widen_slice(Isa::slice_of(run, first), vectors);
      BFBLAS_UNROLL
      for (int v = 0; v < Isa::kUnitVectors; ++v) store(row + 4 * (l + first + v * kLanes<Isa>), vectors[v]);
    }
  } else {
    store(row + 2 * l, run);
  }
}

template <class Isa, bool Widen>
BFBLAS_INLINE void transpose_rows(const Lines& operand, Index lines, Index k, char* rows, Index stride) {
  const Lines source = copy_of(operand);

  for_each_span<kRun<Isa>>(k, [&]<bool WholeRun>(Index l, Index length) BFBLAS_LAMBDA {
    for_each_span<Isa::kNr>(lines, [&]<bool AllLines>(Index i, Index count) BFBLAS_LAMBDA {
      typename Isa::Slice brick[kRun<Isa>];
      load_brick<WholeRun, AllLines, false, false>(source.data + l * source.k_stride + i, source.k_stride, length,
                                                   count, brick);
      typename Isa::Run runs[Isa::kNr];
      Isa::transpose(brick, runs);
      char* to = rows + i * stride;
      BFBLAS_UNROLL
      for (int line = 0; line < Isa::kNr; ++line) put_run<Isa, Widen>(to + line * stride, l, runs[line]);
    });
  });
}

// Panels of one row.
template <class Isa, bool Widen>
void pack_rows(const Lines& operand, Index lines, Index k, void* rows, Index stride) {
  char* to = static_cast<char*>(rows);
  if (operand.k_stride != 1 && lines > 1) return transpose_rows<Isa, Widen>(operand, lines, k, to, stride);
  const Lines source = copy_of(operand);
  if (source.k_stride != 1) {
    using Element = std::conditional_t<Widen, std::uint32_t, bf16>;
    auto* elements = reinterpret_cast<Element*>(to);
    put_run<Isa, Widen>(to, (k - 1) & -kRun<Isa>, typename Isa::Run{});
    for (Index l = 0; l < k; ++l)
      store<Element>(elements + l, Element{source.data[l * source.k_stride]} << (Widen ? 16 : 0));
    return;
  }
  for (const bf16* from = source.data; lines > 0; --lines, from += source.line_stride, to += stride) {
    for_each_span<kRun<Isa>>(k, [&]<bool Whole>(Index l, Index length) BFBLAS_LAMBDA {
      put_run<Isa, Widen>(to, l, load_some<typename Isa::Run, Whole>(from + l, 2 * length));
    });
  }
}

}  // namespace
}  // namespace bfblas
