#include "lib/tiny.h"

#include "lib/plan.h"
#include "lib/workspace.h"

namespace bfblas {

void multiply_tiny(const Problem& problem, const Backend& backend) {
  const auto& [m, n, k, a, b, out, a_floats, weights_stride] = problem;
  const Layout& layout = backend.layout;
  // Fixed strides, for the longest line that is tiny, save working them out.
  constexpr Index kLineBytes = 2 * kTinySide;
  alignas(kCacheLine) char a_panels[kTinySide * kLineBytes];
  alignas(kCacheLine) char b_panels[kTinySide * kLineBytes];

  const bool plain = is_plain(out);
  Block block;
  block.m = m;
  block.n = n;
  block.k = k;
  block.c = plain ? static_cast<float*>(out.data) : nullptr;
  block.ldc = out.row_stride;
  block.alpha = out.alpha;
  block.beta = out.beta;
  block.finish = plain ? nullptr : &out;
  block.row = block.column = block.upcoming.rows = 0;

  if (layout.panel_rows == 1 && lies_along(a)) {
    block.a = a.data;
    block.a_stride = 2 * a.line_stride;
  } else {
    block.a = a_panels;
    block.a_stride = layout.panel_rows * kLineBytes;
    backend.pack_a(a, m, k, a_panels, block.a_stride);
  }

  Form form = Form::kPacked;
  if (tiles_read_in_place(backend, m, n, k, b)) {
    form = lies_along(b) ? Form::kAlong : Form::kAcross;
    block.b = b.data;
    block.b_stride = in_place_stride(b, form);
  } else {
    block.b = b_panels;
    block.b_stride = layout.group * kLineBytes;
    backend.pack_b(b, n, k, b_panels, block.b_stride);
  }
  backend.multiply[static_cast<int>(form)](block);
}

}  // namespace bfblas
