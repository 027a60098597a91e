#include "lib/weights.h"

#include <cstdlib>
#include <cstring>

#include "lib/choice.h"
#include "lib/compress.h"
#include "lib/strided.h"
#include "lib/workspace.h"
#include "os/pages.h"
#include "threading/host.h"

namespace bfblas {
namespace {

// Short enough that the lines of a source across K stay in L1 while a panel takes them apart.
constexpr Index kBlockLines = 256, kBlockDepth = 256;
static_assert(2 * kBlockLines * kBlockDepth <= kRounded.bytes && kBlockDepth % kLargestChunk == 0);

// Smaller weights stay in the caches even in a model, and there plain ones are the faster.
constexpr Index kLeastCompressedValues = 64 << 10;

// The last columns that are kept as single lines.
Index columns_as_lines(const WeightsFormat& format, Index n, Index k) {
  // A dot product costs a quarter more for each value than a tile does, and about this many values' worth to fold.
  constexpr Index kFold = 56, kLeastDepth = 2 * kTinySide;
  const Index rest = n % format.nr;
  if (rest == 0 || k < kLeastDepth) return 0;
  if (n < kLineUnit && n * (k + k / 4 + kFold) < pad(n, format.nr) * k) return n;
  const bool is_smaller = n * k >= kLeastCompressedValues && (format.nr - rest) * 50 > n;
  return is_smaller ? rest : 0;
}

// A block as bf16: where it lies if possible, or else copied to `buffer`.
Lines readable_block(const WeightsSource& source, Range lines, Range k, const Backend& backend, bf16* buffer) {
  const Index start = lines.first * source.n_stride + k.first * source.k_stride;
  if (source.type == Type::kBf16)
    return {static_cast<const bf16*>(source.data) + start, source.n_stride, source.k_stride};
  const bool along = source.n_stride != 1;
  const Index rows = along ? lines.size() : k.size(), length = along ? k.size() : lines.size();
  const Index row_stride = along ? source.n_stride : source.k_stride, step = along ? source.k_stride : 1;
  for (Index i = 0; i < rows; ++i) {
    convert_range<float, bf16>(backend.vectors.from_float,
                               {static_cast<const float*>(source.data) + start + i * row_stride, step},
                               {buffer + i * length, 1}, {0, length});
  }
  return along ? Lines{buffer, length, 1} : Lines{buffer, 1, length};
}

// Counts short runs at places that are spread evenly, but fall on no stride of the matrix.
HighByteCounts sample(const WeightsSource& source, Range columns, Index k, const Backend& backend) {
  constexpr Index kRun = 32, kMostRuns = 8192;
  HighByteCounts counts{};
  const Index values = columns.size() * k, runs = std::min(values / kRun / 8 + 1, kMostRuns), spacing = values / runs;
  for (Index run = 0; run < runs; ++run) {
    const Index at = run * spacing + run * 7919 % spacing;
    const Range line = {columns.first + at / k, columns.first + at / k + 1}, span = *Steps{{at % k, k}, kRun};
    bf16 buffer[kRun];
    const Lines found = readable_block(source, line, span, backend, buffer);
    for (Index l = 0; l < span.size(); ++l) ++counts[found.data[l * found.k_stride] >> 8];
  }
  return counts;
}

// Lays out `k` values of a panel's lines, and then `filler` up to `padded_k`. Missing lines repeat the last one, so
// they raise no floating-point exception that it does not.
template <int Kr>
void fill_panel(const Lines& source, Index lines, Index k, Index padded_k, Index nr, bf16 filler, bf16* panel) {
  const Index whole = k / Kr * Kr, step = source.k_stride;
  for (Index j = 0; j < nr; ++j) {
    const bf16* from = source.data + std::min(j, lines - 1) * source.line_stride;
    bf16* to = panel + j * Kr;
    if (step == 1) {
#pragma GCC unroll 4
      for (Index l = 0; l < whole; l += Kr) std::memcpy(to + l * nr, from + l, sizeof(bf16) * Kr);
    } else {
      for (Index l = 0; l < whole; l += Kr) {
#pragma GCC unroll 4
        for (int i = 0; i < Kr; ++i) to[l * nr + i] = from[(l + i) * step];
      }
    }
    for (Index l = whole; l < padded_k; ++l) to[l / Kr * Kr * nr + l % Kr] = l < k ? from[l * step] : filler;
  }
}

unsigned long numa_nodes() {
  static constinit std::atomic<unsigned long> known;
  if (known == 0 && look_at_host(clock_ns())) known = std::max(numa_nodes_of(given_cpus()), 1UL);
  return known;
}

void release(PackedColumns& part) {
  auto* data = reinterpret_cast<std::byte*>(const_cast<char*>(part.weights.data));
  part.is_mapped&& data ? unmap_pages(data, part.data_bytes) : std::free(data);
  std::free(const_cast<Weights::Outlier*>(part.weights.outliers));
  part = {part.columns, {}, 0, 0, false};
}

class Packer {
 public:
  Packer(const WeightsSource& source, Index k, int nr, const Settings& settings, PackedColumns& part)
      : source_(source),
        settings_(settings),
        format_(settings.backend->weights),
        part_(part),
        k_(k),
        nr_(nr),
        padded_k_(pad(k, 2 * format_.vector_bytes / nr)) {
    // Short lines do without whole chunks, whose padding would be much of them.
    whole_chunks_ = padded_k_ * 8 <= k * 9;
    if (!whole_chunks_) padded_k_ = pad(k, format_.kr);
  }

  // Returns false if memory is short.
  bool pack(Index all_values) {
    const Compression wanted = settings_.compression;
    if (whole_chunks_ && wanted != Compression::kNever &&
        (all_values >= kLeastCompressedValues || wanted == Compression::kAtAnySize)) {
      // The sample is read only once there is room for the weights, since a huge size may be a caller's mistake.
      if (!allocate(true)) return false;
      Compressor compressor(sample(source_, part_.columns, k_, *settings_.backend), format_.vector_bytes);
      if (compressor.suits_the_sample() && compress(compressor)) return true;
      release(part_);
    }
    if (!allocate(false)) return false;
    fill(nullptr);
    return true;
  }

  Shared shared() const { return shared_; }

 private:
  bool allocate(bool compressed) {
    Weights& weights = part_.weights;
    weights = {.data = nullptr,
               .stride = 0,
               .nr = nr_,
               .kr = format_.kr,
               .whole_chunks = whole_chunks_,
               .compressed = compressed,
               .high_bytes = {},
               .outliers = nullptr,
               .first_outlier = nullptr};
    weights.stride = bytes_of(weights, padded_k_ * nr_);
    // Panels a multiple of a page apart would compete for the same sets of L1.
    if (weights.stride % 4096 == 0) weights.stride += kCacheLine;
    // expand() reads whole chunks.
    part_.data_bytes = round_up(ceil_div(part_.columns.size(), nr_) * weights.stride + 2 * kLargestChunk, kCacheLine);
    // Smaller weights share the heap, since a mapping each would waste pages and could run out of mappings.
    constexpr std::size_t kLeastSpreadBytes = 256 << 10;
    const unsigned long nodes = part_.data_bytes >= kLeastSpreadBytes ? numa_nodes() : 0;
    part_.is_mapped = part_.data_bytes >= kHugePage || std::popcount(nodes) > 1;
    std::byte* data = part_.is_mapped ? map_pages(part_.data_bytes)
                                      : static_cast<std::byte*>(std::aligned_alloc(kCacheLine, part_.data_bytes));
    if (data && part_.is_mapped) interleave_pages(data, part_.data_bytes, nodes);
    weights.data = reinterpret_cast<char*>(data);
    return data != nullptr;
  }

  // Returns false if there are too many outliers after all, or no memory for them.
  bool compress(Compressor& compressor) {
    using Outlier = Weights::Outlier;
    Weights& weights = part_.weights;
    const Index most = std::min<Index>(part_.columns.size() * k_ / Compressor::kValuesPerOutlier, UINT32_MAX);
    auto* found = static_cast<Outlier*>(std::malloc((most + 1) * sizeof(Outlier)));
    if (!found) return false;
    compressor.keep_outliers_in({found, static_cast<std::size_t>(most)});
    fill(&compressor);
    const auto outliers = compressor.has_overflowed() ? std::span<Outlier>() : compressor.sorted_outliers();
    const Index marks = static_cast<Index>(part_.data_bytes) / Weights::kIndexedBytes + 1;
    part_.outlier_bytes = outliers.size_bytes() + sizeof(Outlier) + marks * sizeof(std::uint32_t);
    auto* kept = static_cast<Outlier*>(compressor.has_overflowed() ? nullptr : std::malloc(part_.outlier_bytes));
    if (kept) std::ranges::copy(outliers, kept);
    std::free(found);
    if (!kept) return false;

    constexpr std::uint64_t kBeyondAll = (std::uint64_t{1} << 48) - 1;
    kept[outliers.size()] = {0, 0, kBeyondAll};
    auto* first = reinterpret_cast<std::uint32_t*>(kept + outliers.size() + 1);
    for (Index mark = 0, next = 0; mark < marks; first[mark++] = next) {
      while (static_cast<Index>(kept[next].chunk) < mark * Weights::kIndexedBytes) ++next;
    }
    std::ranges::copy(compressor.high_bytes(), weights.high_bytes);
    weights.outliers = kept;
    weights.first_outlier = first;
    return true;
  }

  void fill(Compressor* compressor) {
    constexpr double kByteNs = 0.3;
    const Index k_blocks = ceil_div(padded_k_, kBlockDepth),
                blocks = ceil_div(part_.columns.size(), kBlockLines) * k_blocks;
    const Team team(static_cast<double>(part_.data_bytes) * kByteNs, settings_.eager_threads);
    // Long tasks keep threads from faulting on the same huge page.
    const Index tasks = std::min<Index>(blocks, team.size());
    shared_ = team.run(tasks, ScratchLease(), [&](Index task, std::byte* scratch) {
      const Range share = share_of(blocks, task, tasks);
      for (Index block = share.first; block < share.end && !(compressor && compressor->has_overflowed()); ++block) {
        fill_block(block / k_blocks * kBlockLines, block % k_blocks * kBlockDepth, compressor, scratch);
      }
    });
  }

  void fill_block(Index first_line, Index first_k, Compressor* compressor, std::byte* scratch) const {
    const Weights& weights = part_.weights;
    const Range lines = *Steps{{part_.columns.first + first_line, part_.columns.end}, kBlockLines};
    const Range k = *Steps{{first_k, k_}, kBlockDepth};
    const Index padded = std::min(kBlockDepth, padded_k_ - first_k);
    Lines source = readable_block(source_, lines, k, *settings_.backend, kRounded.in<bf16>(scratch));
    for (const Range panel : Steps{{0, lines.size()}, nr_}) {
      auto* to = const_cast<char*>(weights_at(weights, first_line + panel.first, first_k));
      bf16* values = compressor ? kPackedB.in<bf16>(scratch) : reinterpret_cast<bf16*>(to);
      const Lines from = {source.data + panel.first * source.line_stride, source.line_stride, source.k_stride};
      (format_.kr == 2 ? fill_panel<2> : fill_panel<4>)(from, panel.size(), k.size(), padded, nr_,
                                                        compressor ? compressor->filler() : 0, values);
      if (compressor) compressor->compress(values, padded * nr_, const_cast<char*>(weights.data), to - weights.data);
    }
  }

  const WeightsSource& source_;
  const Settings& settings_;
  const WeightsFormat& format_;
  PackedColumns& part_;
  Index k_;
  int nr_;
  Index padded_k_;
  bool whole_chunks_;
  Shared shared_;
};

}  // namespace

bfblas_weights* pack_weights(const WeightsSource& source, Index n, Index k, const Settings& settings, Shared& shared) {
  auto* weights = static_cast<bfblas_weights*>(std::malloc(sizeof(bfblas_weights)));
  if (!weights) return nullptr;
  const WeightsFormat& format = settings.backend->weights;
  const Index in_panels = n - columns_as_lines(format, n, k);
  *weights = {settings.backend, n, k, {{{0, in_panels}, {}, 0, 0, false}, {{in_panels, n}, {}, 0, 0, false}}};
  for (PackedColumns& part : weights->parts) {
    if (part.columns.size() == 0 || k == 0) continue;
    Packer packer(source, k, &part == weights->parts ? format.nr : 1, settings, part);
    if (!packer.pack(n * k)) return free_weights(weights), nullptr;
    shared = wider(shared, packer.shared());
  }
  return weights;
}

void free_weights(bfblas_weights* weights) {
  if (!weights) return;
  for (PackedColumns& part : weights->parts) release(part);
  std::free(weights);
}

Index bytes_held(const bfblas_weights& weights) {
  std::size_t bytes = sizeof weights;
  for (const PackedColumns& part : weights.parts) bytes += part.data_bytes + part.outlier_bytes;
  return static_cast<Index>(bytes);
}

// It expands the row's whole panel with the kernels' own code, which is faster than picking one line out of the chunks.
void unpack_row(const bfblas_weights& weights, Index j, Type type, void* to) {
  constexpr Index kBufferValues = 4096;
  const PackedColumns& part = weights.parts[j >= weights.parts[1].columns.first];
  const Weights& packed = part.weights;
  const Index line = j - part.columns.first;
  for (const Range k : Steps{{0, weights.k}, weights.k > 0 ? kBufferValues / packed.nr : 1}) {
    alignas(kCacheLine) bf16 buffer[kBufferValues];
    const char* from = weights_at(packed, line, k.first);
    if (packed.compressed) weights.backend->weights.expand(packed, from, pad(k.size(), packed.kr) * packed.nr, buffer);
    const bf16* values =
        (packed.compressed ? buffer : reinterpret_cast<const bf16*>(from)) + line % packed.nr * packed.kr;
    const Index in_unit = packed.kr - 1, nr = packed.nr;
    for (Index l = 0; l < k.size(); ++l) {
      const bf16 value = values[(l & ~in_unit) * nr + (l & in_unit)];
      if (type == Type::kBf16) {
        static_cast<bf16*>(to)[k.first + l] = value;
      } else {
        const std::uint32_t bits = std::uint32_t{value} << 16;
        std::memcpy(static_cast<float*>(to) + k.first + l, &bits, sizeof bits);
      }
    }
  }
}

}  // namespace bfblas
