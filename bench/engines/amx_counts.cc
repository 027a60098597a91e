// What bounds AMX on a square product: runs a whole call on the software model, with its tile loads and stores fed to
// the caches of a Sapphire Rapids core, and divides each count by its published rate.
#include <bfblas.h>

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "bench/trace/cache.h"
#include "lib/tiny.h"
#include "tests/model/instructions.h"

namespace {

using bfblas::Index;

struct Counts {
  bench::Cache<48 << 10, 12> l1;
  bench::Cache<2 << 20, 16> l2;
  double tile_lines[3] = {}, packing_lines[3] = {};  // found in L1, in L2 and further away
  double packed_values = 0, turned_values = 0;

  void touch(const void* address, double* lines) {
    const uint64_t line = reinterpret_cast<uintptr_t>(address) / bench::kLineBytes;
    ++lines[l1.hits(line) ? 0 : l2.hits(line) ? 1 : 2];
  }
} counts;

const bfblas::Kernel& engine() {
  return bfblas::kModelledAmxBackend.kernels[bfblas::kModelledAmxBackend.kernel_count - 1];
}

// Packing reads each line of its source and writes each of its panels once. Turning values takes shuffles too.
template <bool ForA>
void count_packing(const bfblas::Lines& source, Index lines, Index k, void* panels, Index stride) {
  const bool along = source.k_stride == 1;
  for (Index row = 0; row < (along ? lines : k); ++row) {
    for (Index at = 0; at < (along ? k : lines); at += 32) {
      counts.touch(source.data + row * (along ? source.line_stride : source.k_stride) + at, counts.packing_lines);
    }
  }
  const Index width = ForA ? 1 : engine().layout.nr;
  for (Index panel = 0; panel * width < lines; ++panel) {
    for (Index at = 0; at < 2 * k * width; at += 64)
      counts.touch(static_cast<char*>(panels) + panel * stride + at, counts.packing_lines);
  }
  (along == ForA ? counts.packed_values : counts.turned_values) += static_cast<double>(lines * k);
}

}  // namespace

int main(int argc, char** argv) {
  const int size = argc > 1 ? std::stoi(argv[1]) : 2048;
  auto backend = std::make_unique<bfblas::Backend>(bfblas::kModelledAmxBackend);
  backend->kernels[backend->kernel_count - 1].pack_a = count_packing<true>;
  backend->kernels[backend->kernel_count - 1].pack_b = count_packing<false>;
  bfblas::use_backend(backend.get());
  bfblas::settings().l2_bytes = 1 << 20;  // a thread's share, with two on the core
  bfblas_set_num_threads(1);
  bfblas::model::trace().skips_arithmetic = true;
  bfblas::model::trace().on_row = [](const void* address, bool /*is_store*/) {
    counts.touch(address, counts.tile_lines);
  };
  // The vector instructions that add a tile to C are not traced, so C's lines are counted here.
  const auto passes_of_c = static_cast<double>(bfblas::ceil_div(size, engine().blocking.kc) - 1);

  std::puts(
      "Counted. Cycles as a share of those of the multiplies, and the share of the peak that each would allow.\n\n"
      "| Product | Tile loads and stores | From L2 | From beyond L2 | Packing | The tightest bound | With no overlap "
      "|\n"
      "|---|--:|--:|--:|--:|--:|--:|");
  const std::vector<bfblas_bf16> a(Index{size} * size), b(a.size());
  std::vector<float> c(a.size());
  for (const CBLAS_TRANSPOSE transb : {CblasNoTrans, CblasTrans}) {
    counts = {};
    bfblas::model::trace().multiplies = 0;
    cblas_sbgemm(CblasRowMajor, CblasNoTrans, transb, size, size, size, 1, a.data(), size, b.data(), size, 0, c.data(),
                 size);
    // TDPBF16PS takes 16 cycles. In that time 2 tiles of 16 lines come from L1, 0.7 from L2, or 0.13 from L3.
    const double multiplies = 16.0 * static_cast<double>(bfblas::model::trace().multiplies);
    const auto& [near, middle, far] = counts.tile_lines;
    const double loads = (near + middle + far) / 2 / multiplies, l2 = (middle + far) / 0.7 / multiplies;
    const double beyond = (far + passes_of_c * static_cast<double>(c.size()) / 16) / 0.13 / multiplies;
    // A vector of 32 values is copied or zipped in two cycles and turned in five, unless it is waiting for its line.
    const double packing = std::max((2 * counts.packed_values + 5 * counts.turned_values) / 32,
                                    counts.packing_lines[1] / 0.7 + counts.packing_lines[2] / 0.13) /
                           multiplies;
    const double useful = static_cast<double>(size) * size * size / 512 / multiplies;
    std::printf("| %d³ N%c | %.2f | %.2f | %.2f | %.2f | %.0f%% | %.0f%% |\n", size, transb == CblasTrans ? 'T' : 'N',
                loads, l2, beyond, packing, 100 * useful / std::max({1.0, loads, l2, beyond, packing}),
                100 * useful / (std::max({1.0, loads, l2}) + beyond + packing));
  }
}
