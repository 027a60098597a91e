// The ways in which a tile reads B, one for each form. read() gives one panel's vectors for the current unit, of which
// `depth` values of K exist.
#pragma once

#include "kernels/generic/chunks.h"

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

constexpr bool reads_in_place(Form form) { return form == Form::kAcross || form == Form::kAlong; }

// A kernel that reads chunks needs A padded with zeros.
template <class Isa, Form F>
constexpr bool kReadsAInPlace = Isa::kMr == 1 && !kWidens<Isa> && !reads_chunks(F);

template <class Isa, Form F>
BFBLAS_INLINE const char* b_at(const void* b, Index stride, Index column) {
  const Index offset = !reads_in_place(F)  ? static_cast<Index>(static_cast<std::uint64_t>(column) / Isa::kNr) * stride
                       : F == Form::kAlong ? column * stride
                                           : column * 2;
  return static_cast<const char*>(b) + offset;
}

// Where a tile starts in B.
struct Start {
  const char* b;
  Index last_columns;  // of the last panel
  Index ahead;         // how far it prefetches, or 0
};

template <class Isa, Form F, int Panels, bool Ragged>
class Reader;

template <class Isa, int Panels, bool Ragged>
class Reader<Isa, Form::kPacked, Panels, Ragged> {
 public:
  BFBLAS_INLINE Reader(const Block& strip, const Start& start) : panels_(start.b, strip.b_stride) {}

  BFBLAS_INLINE void read(int panel, int /*depth*/, typename Isa::Floats* vectors) const {
    BFBLAS_UNROLL
    for (int v = 0; v < Isa::kUnitVectors; ++v) {
      vectors[v] = load<typename Isa::Floats>(panels_[panel] + v * sizeof *vectors);
    }
  }

  BFBLAS_INLINE void advance() { panels_.advance(kUnitBytes); }

  BFBLAS_INLINE void commit() { panels_.commit(); }

 private:
  static constexpr int kUnitBytes = Isa::kNr * Isa::kKr * Isa::kElementBytes;
  Streams<Panels, Isa::kStreamsPerBase> panels_;
};

template <class Isa, int Panels, bool Ragged>
class Reader<Isa, Form::kAcross, Panels, Ragged> {
 public:
  BFBLAS_INLINE Reader(const Block& strip, const Start& start)
      : rows_(start.b, strip.b_stride),
        step_(Isa::kKr * strip.b_stride),
        last_bytes_(2 * start.last_columns),
        ahead_(start.ahead) {}

  BFBLAS_INLINE void read(int panel, int depth, typename Isa::Floats* vectors) const {
    using Slice = typename Isa::Slice;
    Slice slices[Isa::kKr];
    BFBLAS_UNROLL
    for (int l = 0; l < Isa::kKr; ++l) {
      slices[l] = Slice{};
      if (l > 0 && l >= depth) continue;
      const char* from = rows_[l] + panel * sizeof(Slice);
      if (Ragged && panel == Panels - 1) from += last_bytes_ - Index{sizeof(Slice)};
      slices[l] = kHasMasks && panel == Panels - 1 ? load_some<Slice, false, kWidens<Isa>>(from, last_bytes_)
                                                   : load<Slice>(from);
    }
    Isa::interleave(slices, vectors);
  }

  BFBLAS_INLINE void advance() {
    if (ahead_ != 0) [[unlikely]] {
      BFBLAS_UNROLL
      for (int l = 0; l < Isa::kKr; ++l) {
        BFBLAS_UNROLL
        for (int byte = 0; byte < 2 * Panels * Isa::kNr; byte += kCacheLine) prefetch(rows_[l], ahead_ + byte);
      }
    }
    rows_.advance(step_);
    rows_.commit();
  }
  BFBLAS_INLINE void commit() {}

 private:
  Streams<Isa::kKr, Panels == 1 ? Isa::kKr : Isa::kStreamsPerBase> rows_;
  Index step_, last_bytes_, ahead_;
};

template <class Isa, int Panels>
class Reader<Isa, Form::kAlong, Panels, false> {
 public:
  BFBLAS_INLINE Reader(const Block& strip, const Start& start) : lines_(start.b, strip.b_stride) {}

  BFBLAS_INLINE void read(int panel, int depth, typename Isa::Floats* vectors) const {
    BFBLAS_UNROLL
    for (int pair = 0; pair < Isa::kNr / 2; ++pair) {
      const int line = panel * Isa::kNr + 2 * pair;
      Isa::load_pair(lines_[line], lines_[line + 1], depth, vectors + pair);
    }
  }

  BFBLAS_INLINE void advance() {
    lines_.advance(2 * Isa::kKr);
    lines_.commit();
  }
  BFBLAS_INLINE void commit() {}

 private:
  Streams<Panels * Isa::kNr, Isa::kNr> lines_;
};

// Weights are read once, so each panel is prefetched some way ahead, and near its end, the panel that the next tile has
// in its place.
template <class Isa, Form F, int Panels>
  requires(reads_chunks(F))
class Reader<Isa, F, Panels, false> {
 public:
  BFBLAS_INLINE Reader(const Block& strip, const Start& start)
      : panels_(start.b, strip.b_stride),
        table_(high_byte_table<Isa>(*strip.weights)),
        ahead_(lesser(start.ahead, strip.b_stride)),
        turn_(strip.panel_bytes_left - ahead_),
        jump_((Panels - 1) * strip.b_stride) {
    BFBLAS_UNROLL
    for (int panel = 0; kCompressed && panel < Panels; ++panel) outliers_[panel].seek(*strip.weights, panels_[panel]);
  }

  BFBLAS_INLINE void read(int panel, Words<Isa> (&chunk)[4]) {
    read_chunk<Isa, kCompressed>(panels_[panel], table_, outliers_[panel], offset_, chunk);
  }

  BFBLAS_INLINE void advance() {
    if (ahead_ != 0) {
      const Index ahead = offset_ < turn_ ? ahead_ : ahead_ + jump_;
      BFBLAS_UNROLL
      for (int panel = 0; panel < Panels; ++panel) {
        BFBLAS_UNROLL
        for (int byte = 0; byte < kBytes; byte += kCacheLine) prefetch(panels_[panel], ahead + byte);
      }
    }
    offset_ += kBytes;
    panels_.advance(kBytes);
    panels_.commit();
  }

 private:
  static constexpr bool kCompressed = F == Form::kCompressed;
  static constexpr int kBytes = kChunkBytes<Isa, kCompressed>;

  Streams<Panels, Isa::kStreamsPerBase> panels_;
  Bytes<Isa> table_;
  Index offset_ = 0, ahead_, turn_, jump_;
  OutlierCursor outliers_[Panels];
};

}  // namespace
}  // namespace bfblas
