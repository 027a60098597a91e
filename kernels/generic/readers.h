// The ways in which a tile reads B, one for each form. read() gives one group's vectors for the current unit, of which
// `depth` values of K exist.
#pragma once

#include "kernels/generic/partial.h"

namespace bfblas {
namespace {

// Count evenly spaced pointers that move together, held as one base for every PerBase of them to save registers.
template <int Count, int PerBase>
class Streams {
 public:
  BFBLAS_INLINE Streams(const char* first, Index stride) {
    BFBLAS_UNROLL
    for (int i = 0; i < kBases; ++i) bases_[i] = first + i * PerBase * stride;
    BFBLAS_UNROLL
    for (int i = 0; i < kOffsets; ++i) offsets_[i] = i < 2 ? i * stride : opaque(i * stride);
  }

  BFBLAS_INLINE const char* operator[](int i) const { return bases_[i / PerBase] + offsets_[i % PerBase] + pending_; }

  // A constant advance costs nothing until commit(): it becomes part of each load's address.
  BFBLAS_INLINE void advance(Index bytes) { pending_ += bytes; }

  BFBLAS_INLINE void commit() {
    BFBLAS_UNROLL
    for (auto& base : bases_) base = opaque(base + pending_);
    pending_ = 0;
  }

 private:
  static constexpr int kBases = ceil_div(Count, PerBase);
  static constexpr int kOffsets = lesser(Count, PerBase);
  const char* bases_[kBases];
  Index offsets_[kOffsets];
  Index pending_ = 0;
};

constexpr bool reads_in_place(Form form) { return form != Form::kPacked && form != Form::kWeights; }

template <class Isa, Form F>
BFBLAS_INLINE const char* b_at(const void* b, Index stride, Index column) {
  const Index offset = !reads_in_place(F)
                           ? static_cast<Index>(static_cast<std::uint64_t>(column) / Isa::kGroup) * stride
                       : F == Form::kAlong ? column * stride
                                           : column * 2;
  return static_cast<const char*>(b) + offset;
}

// Panels: kPacked, and the kWeights of a backend that widens them as it goes.
template <class Isa, Form F, int Groups>
class Reader {
 public:
  BFBLAS_INLINE Reader(const char* b, Index stride, Index /*last_columns*/, Index /*ahead*/) : panels_(b, stride) {}

  BFBLAS_INLINE void read(int group, int /*depth*/, typename Isa::Floats* vectors) const {
    if constexpr (F == Form::kWeights) {
      const auto slice = load<typename Isa::Slice>(panels_[group]);
      Isa::interleave(&slice, vectors);
    } else {
      BFBLAS_UNROLL
      for (int v = 0; v < Isa::kGroupVectors; ++v) {
        vectors[v] = load<typename Isa::Floats>(panels_[group] + v * sizeof *vectors);
      }
    }
  }

  BFBLAS_INLINE void advance() { panels_.advance(kUnitBytes); }

  BFBLAS_INLINE void commit() { panels_.commit(); }

  BFBLAS_INLINE void prefetch_steps(int steps, Index ahead) const {
    BFBLAS_UNROLL
    for (int group = 0; group < Groups; ++group) {
      BFBLAS_UNROLL
      for (int byte = 0; byte < steps * kUnitBytes; byte += kCacheLine) prefetch(panels_[group], ahead + byte);
    }
  }

 private:
  static constexpr int kUnitBytes = Isa::kGroup * Isa::kDepth * (F == Form::kWeights ? 2 : Isa::kElementBytes);
  Streams<Groups, Isa::kStreamsPerBase> panels_;
};

template <class Isa, int Groups>
class Reader<Isa, Form::kAcross, Groups> {
 public:
  BFBLAS_INLINE Reader(const char* b, Index stride, Index last_columns, Index ahead)
      : rows_(b, stride), step_(Isa::kDepth * stride), last_bytes_(2 * last_columns), ahead_(ahead) {}

  BFBLAS_INLINE void read(int group, int depth, typename Isa::Floats* vectors) const {
    using Slice = typename Isa::Slice;
    Slice slices[Isa::kDepth];
    BFBLAS_UNROLL
    for (int l = 0; l < Isa::kDepth; ++l) {
      slices[l] = Slice{};
      if (l > 0 && l >= depth) continue;
      const char* from = rows_[l] + group * sizeof(Slice);
      slices[l] = kMasksAreFree && group == Groups - 1 ? load_part<Slice>(from, last_bytes_) : load<Slice>(from);
    }
    Isa::interleave(slices, vectors);
  }

  BFBLAS_INLINE void advance() {
    if (ahead_ != 0) [[unlikely]] {
      BFBLAS_UNROLL
      for (int l = 0; l < Isa::kDepth; ++l) {
        BFBLAS_UNROLL
        for (int byte = 0; byte < 2 * Groups * Isa::kGroup; byte += kCacheLine) prefetch(rows_[l], ahead_ + byte);
      }
    }
    rows_.advance(step_);
    rows_.commit();
  }
  BFBLAS_INLINE void commit() {}

 private:
  Streams<Isa::kDepth, Groups == 1 ? Isa::kDepth : Isa::kStreamsPerBase> rows_;
  Index step_, last_bytes_, ahead_;
};

template <class Isa, int Groups>
class Reader<Isa, Form::kAlong, Groups> {
 public:
  BFBLAS_INLINE Reader(const char* b, Index stride, Index /*last_columns*/, Index /*ahead*/) : lines_(b, stride) {}

  BFBLAS_INLINE void read(int group, int depth, typename Isa::Floats* vectors) const {
    BFBLAS_UNROLL
    for (int pair = 0; pair < Isa::kGroup / 2; ++pair) {
      const int line = group * Isa::kGroup + 2 * pair;
      Isa::load_pair(lines_[line], lines_[line + 1], depth, vectors + pair);
    }
  }

  BFBLAS_INLINE void advance() {
    lines_.advance(2 * Isa::kDepth);
    lines_.commit();
  }
  BFBLAS_INLINE void commit() {}

 private:
  Streams<Groups * Isa::kGroup, Isa::kGroup> lines_;
};

}  // namespace
}  // namespace bfblas
