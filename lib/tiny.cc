#include "lib/tiny.h"

#include "lib/plan.h"
#include "lib/workspace.h"

namespace bfblas {

namespace {

// Fixed strides, for the longest line that is tiny, save working them out.
constexpr Index kLineBytes = 2 * kTinySide;
// Up to this many rows, a product is matrix-vector products.
constexpr Index kVectorRows = 2;

bool suits_dots(Index m, Index k, const Operand& b, const Backend& backend) {
  return m <= kVectorRows && lies_along(b) && k >= backend.layout.run;
}

void multiply_block(const Problem& problem, const Backend& backend) {
  const auto& [m, n, k, a, b, out, a_floats, weights_stride] = problem;
  const Layout& layout = backend.layout;
  alignas(kCacheLine) char a_panels[kTinySide * kLineBytes];
  alignas(kCacheLine) float b_panels[kTinySide * kLineBytes / 4];

  const Form form = suits_dots(m, k, b, backend)                ? Form::kDot
                    : !tiles_read_in_place(backend, m, n, k, b) ? Form::kPacked
                    : lies_along(b)                             ? Form::kAlong
                                                                : Form::kAcross;
  Block block;
  block.m = m;
  block.n = n;
  block.k = k;
  block.row = block.column = block.upcoming.rows = 0;
  if (is_plain(out)) [[likely]] {
    block.c = static_cast<float*>(out.data);
    block.ldc = out.row_stride;
    block.alpha = out.alpha;
    block.beta = out.beta;
    block.finish = nullptr;
  } else {
    block.c = form == Form::kDot ? b_panels : nullptr;
    block.ldc = kTinySide;
    block.alpha = 1;
    block.beta = 0;
    block.finish = &out;
  }

  const Index panel_rows = form == Form::kDot ? 1 : layout.panel_rows;
  if (panel_rows == 1 && lies_along(a)) {
    block.a = a.data;
    block.a_stride = 2 * a.line_stride;
  } else {
    block.a = a_panels;
    block.a_stride = panel_rows * kLineBytes;
    (form == Form::kDot ? backend.pack_rows : backend.pack_a)(a, m, k, a_panels, block.a_stride);
  }

  if (form == Form::kPacked) {
    block.b = b_panels;
    block.b_stride = layout.group * kLineBytes;
    backend.pack_b(b, n, k, b_panels, block.b_stride);
  } else {
    block.b = b.data;
    block.b_stride = in_place_stride(b, form);
  }
  backend.multiply[static_cast<int>(form)](block);
}

}  // namespace

void multiply_tiny(const Problem& problem, const Backend& backend) {
  // A few columns would leave most of each vector idle.
  if (problem.n <= kVectorRows && problem.m > 2 * backend.layout.group) [[unlikely]] {
    if (!lies_along(problem.a) || suits_dots(problem.n, problem.k, problem.a, backend)) {
      return multiply_block(transposed(problem), backend);
    }
  }
  multiply_block(problem, backend);
}

}  // namespace bfblas
