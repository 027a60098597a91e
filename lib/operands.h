// Brings a block of A or B to where a kernel reads it, packing it if the choice says so, and points a Block at it.
#pragma once

#include <cstring>

#include "lib/choice.h"
#include "lib/workspace.h"

namespace bfblas {

// Holds a kernel's matrix engine, if it has one.
class EngineScope {
 public:
  explicit EngineScope(const Kernel& kernel) : kernel_(kernel) {
    if (kernel.enter) kernel.enter(state_);
  }
  ~EngineScope() {
    if (kernel_.leave) kernel_.leave(state_);
  }
  EngineScope(const EngineScope&) = delete;
  EngineScope& operator=(const EngineScope&) = delete;

 private:
  const Kernel& kernel_;
  EngineState state_;
};

[[gnu::always_inline]] inline void point_at_a(const Lines& a, const Layout& layout, Block& block) {
  block.a = a.data;
  block.a_stride = 2 * a.line_stride;
  block.a_step = 2 * Index{layout.kr};
}

// For panels `stride` bytes apart that pack_a() has filled, or will.
[[gnu::always_inline]] inline void point_at_panels_of_a(Choice choice, const Layout& layout, char* panels, Index stride,
                                                        Block& block) {
  const Index unit_bytes = 2 * Index{layout.kr};
  block.a = panels;
  block.a_stride = choice.a_in_units() ? unit_bytes : stride;
  block.a_step = choice.a_in_units() ? unit_bytes * round_up(block.m, kLineUnit) : unit_bytes;
}

// Only an fp32 operand needs the backend, and `rounded`, which has room for the block as bf16.
[[gnu::always_inline]] inline void pack_a(const Backend* backend, const Kernel& kernel, Choice choice, const Operand& a,
                                          Index row, Index k, bf16* rounded, const Block& block) {
  auto* panels = static_cast<char*>(const_cast<void*>(block.a));
  if (choice.a_in_units()) return kernel.pack_a_units(lines_at(a, row, k), block.m, block.k, panels, block.a_step);
  if (a.storage == Storage::kBf16) return kernel.pack_a(lines_at(a, row, k), block.m, block.k, panels, block.a_stride);

  // Where a panel is just a row of bf16, rounding is all the packing that there is.
  const bool is_row = kernel.layout.mr == 1 && kernel.layout.element_bytes == 2;
  const Index padding = is_row ? pad(block.k, kernel.layout.run) - block.k : 0;
  for (Index i = 0; i < block.m; ++i) {
    bf16* to = is_row ? reinterpret_cast<bf16*>(panels + i * block.a_stride) : rounded + i * block.k;
    backend->vectors.from_float(static_cast<const float*>(a.data) + (row + i) * a.line_stride + k, to, block.k);
    if (padding > 0) std::memset(to + block.k, 0, 2 * padding);
  }
  if (!is_row) kernel.pack_a({rounded, block.k, 1}, block.m, block.k, panels, block.a_stride);
}

[[gnu::always_inline]] inline void point_at_b(const Lines& b, Block& block) {
  block.b = b.data;
  block.b_stride = 2 * (b.k_stride == 1 ? b.line_stride : b.k_stride);
}

// Room for panels of B.
struct Panels {
  char* first;
  Index stride;
};

inline void place_weights(const Kernel& kernel, bool expands, const Weights& weights, Index column, Index k,
                          Panels panels, Block& block) {
  const char* first = weights_at(weights, column, k);
  block.b = expands ? panels.first : first;
  block.b_stride = expands ? panels.stride : weights.stride;
  block.weights = &weights;
  block.panel_bytes_left = weights.stride - bytes_of(weights, k * weights.nr);
  for (Index panel = 0; expands && panel * weights.nr < block.n; ++panel) {
    kernel.expand(weights, first + panel * weights.stride, pad(block.k, weights.kr) * weights.nr,
                  panels.first + panel * panels.stride);
  }
}

// Takes the block's columns from `column` on, and its values of K from `k` on. B has n columns in all.
[[gnu::always_inline]] inline void place_b(const Kernel& kernel, Choice choice, const Operand& b, Index column, Index k,
                                           Index n, Panels panels, Block& block) {
  block.b_overlaps = false;
  if (const Weights* weights = weights_of(b))
    return place_weights(kernel, choice.packs_b(), *weights, column, k, panels, block);
  if (!choice.packs_b()) return point_at_b(lines_at(b, column, k), block);
  const int nr = kernel.layout.nr;
  block.b = panels.first;
  block.b_stride = panels.stride;
  if ((block.n & (nr - 1)) == 0 || !kernel.takes_overlap || n < nr) {
    return kernel.pack_b(lines_at(b, column, k), block.n, block.k, panels.first, panels.stride);
  }
  block.b_overlaps = true;
  const Index whole = divide(block.n, nr);
  kernel.pack_b(lines_at(b, column, k), whole * nr, block.k, panels.first, panels.stride);
  kernel.pack_b(lines_at(b, column + block.n - nr, k), nr, block.k, panels.first + whole * panels.stride,
                panels.stride);
}

[[gnu::always_inline]] inline void aim_at(float* c, Index ldc, float alpha, float beta, Block& block) {
  block.c = c;
  block.ldc = ldc;
  block.alpha = alpha;
  block.beta = beta;
}

}  // namespace bfblas
