// How a thread's scratch is divided, and how packed panels lie in it.
#pragma once

#include <cstddef>

#include "kernels/backend.h"
#include "threading/scratch.h"

namespace bfblas {

// Blocks start at multiples of these, which suit the groups and runs of every backend.
constexpr Index kLineUnit = 16;
constexpr Index kDepthUnit = 32;

struct Area {
  Index offset, bytes;
  template <class T>
  T* in(std::byte* scratch) const {
    return reinterpret_cast<T*>(scratch + offset);
  }
};

// The usual areas come first, to share one huge page. kDot may read a little before packed A, so that is not at 0.
constexpr Area kPackedB = {0, 1152 << 10};
constexpr Area kPackedA = {kPackedB.offset + kPackedB.bytes, 832 << 10};
constexpr Area kRounded = {kPackedA.offset + kPackedA.bytes, 256 << 10};  // fp32 input on its way to being packed
constexpr Area kStage = {kRounded.offset + kRounded.bytes, 704 << 10};    // sums that cannot build up in the output
constexpr Area kParts = {kStage.offset + kStage.bytes, 1024 << 10};       // the caller's sums for each part of K
constexpr Area kBatchTasks = {kParts.offset + kParts.bytes, 64 << 10};
static_assert(kBatchTasks.offset + kBatchTasks.bytes == sizeof(Scratch::bytes));

// Bytes from one panel to the next. Off powers of two, panels that are read together fall in different cache sets.
inline Index panel_stride(const Layout& layout, Index lines, Index element_bytes, Index k) {
  const Index bytes = ((k + layout.run - 1) & -Index{layout.run}) * lines * element_bytes;
  return bytes % 1024 == 0 ? bytes + kCacheLine : bytes;
}

inline Index a_panel_stride(const Layout& layout, Index k) {
  return panel_stride(layout, layout.panel_rows, layout.element_bytes, k);
}

inline Index b_panel_stride(const Layout& layout, Index k) {
  return panel_stride(layout, layout.group, layout.element_bytes, k);
}

}  // namespace bfblas
