#include "lib/weights.h"

#include <cstdlib>

#include "lib/strided.h"
#include "lib/workspace.h"
#include "os/pages.h"
#include "threading/team.h"

namespace bfblas {
namespace {

constexpr Index kBlockLines = 128, kBlockDepth = 512;
static_assert(2 * kBlockLines * kBlockDepth <= kRounded.bytes);

// Smaller weights share the heap, since a mapping each would waste pages and could run out of mappings.
bool is_mapped(std::size_t bytes) { return bytes >= kHugePage; }

// A block as bf16 that the packers can read: where it lies if possible, or else copied to `buffer`.
Operand readable_block(const WeightsSource& source, Range lines, Range k, const Backend& backend, bf16* buffer) {
  const Index start = lines.first * source.n_stride + k.first * source.k_stride;
  if (source.type == Type::kBf16 && (source.k_stride == 1 || source.n_stride == 1)) {
    return {static_cast<const bf16*>(source.data) + start, source.n_stride, source.k_stride};
  }
  const bool along = source.n_stride != 1;
  const Index rows = along ? lines.size() : k.size(), length = along ? k.size() : lines.size();
  const Index row_stride = along ? source.n_stride : source.k_stride, step = along ? source.k_stride : 1;
  for (Index i = 0; i < rows; ++i) {
    const Index first = start + i * row_stride;
    bf16* to = buffer + i * length;
    if (source.type == Type::kF32) {
      convert_range<float, bf16>(backend.vectors.from_float, {static_cast<const float*>(source.data) + first, step},
                                 {to, 1}, {0, length});
    } else {
      Strided(static_cast<const bf16*>(source.data) + first, step).read({0, length}, to);
    }
  }
  return along ? Operand{buffer, length, 1} : Operand{buffer, 1, length};
}

}  // namespace

bfblas_weights* allocate_weights(const Backend& backend, Index n, Index k) {
  const Layout& layout = backend.layout;
  const Index stride = panel_stride(layout, layout.group, 2, k);
  const auto bytes = static_cast<std::size_t>(k == 0 ? 0 : ceil_div(n, layout.group) * stride);
  auto* weights = static_cast<bfblas_weights*>(std::malloc(sizeof(bfblas_weights)));
  if (weights) *weights = {&backend, n, k, stride, bytes, nullptr};
  if (!weights || bytes == 0) return weights;
  weights->panels =
      is_mapped(bytes) ? map_pages(bytes) : static_cast<std::byte*>(std::aligned_alloc(kCacheLine, bytes));
  if (weights->panels) return weights;
  std::free(weights);
  return nullptr;
}

void free_weights(bfblas_weights* weights) {
  if (!weights) return;
  is_mapped(weights->bytes) ? unmap_pages(weights->panels, weights->bytes) : std::free(weights->panels);
  std::free(weights);
}

Shared fill_weights(bfblas_weights& weights, const WeightsSource& source, const Settings& settings) {
  if (weights.bytes == 0) return {};
  constexpr double kByteNs = 0.1;  // mostly page faults
  const Backend& backend = *weights.backend;
  const Index group = backend.layout.group;
  const Index k_blocks = ceil_div(weights.k, kBlockDepth);
  const Index blocks = ceil_div(weights.n, kBlockLines) * k_blocks;
  const Team team(static_cast<double>(weights.bytes) * kByteNs, settings.eager_threads);
  // Long tasks keep threads from faulting on the same huge page.
  const Index task_blocks = ceil_div(blocks, team.size());
  return team.run(ceil_div(blocks, task_blocks), ScratchLease(), [&](Index task, std::byte* scratch) {
    for (Index block = task * task_blocks; block < std::min(blocks, (task + 1) * task_blocks); ++block) {
      const Index j = block / k_blocks * kBlockLines, l = block % k_blocks * kBlockDepth;
      const Range lines = {j, std::min(weights.n, j + kBlockLines)}, k = {l, std::min(weights.k, l + kBlockDepth)};
      backend.pack_weights(readable_block(source, lines, k, backend, kRounded.in<bf16>(scratch)), lines.size(),
                           k.size(), weights.panels + j / group * weights.stride + 2 * l * group, weights.stride);
    }
  });
}

}  // namespace bfblas
