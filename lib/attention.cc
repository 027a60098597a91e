// Attention in blocks, so that the scores never leave L2. A task has some queries of all the heads that share their
// keys. For each block of keys it multiplies, exponentiates and multiplies again, and rescales what it has when a
// larger score turns up.
#include <limits>

#include "lib/rows.h"

namespace bfblas {
namespace {

constexpr Index kRows = 128, kKeys = 512;
constexpr float kMasked = -std::numeric_limits<float>::infinity();

// It lies where the parts of a long K would, and no product here is long enough to have any.
struct Buffers {
  float scores[kRows * (kKeys + kLineUnit)];
  float sums[kRows * BFBLAS_MOST_DEPTH];
  bf16 weights[kRows * (kKeys + 2 * kLineUnit)];
  bf16 queries[kRows * BFBLAS_MOST_DEPTH];
  bf16 rounded[kKeys * BFBLAS_MOST_DEPTH];  // keys or values that came as fp32
  float mask[kKeys];
  SoftmaxRow softmax[kRows];
};
static_assert(sizeof(Buffers) <= kParts.bytes);

class Task {
 public:
  // The rows count through the heads of a group first, so that neighbours see the same keys.
  Task(const bfblas_attention_arguments& given, Index batch, Index key_head, Range rows, const Settings& settings,
       std::byte* scratch)
      : given_(given),
        settings_(settings),
        backend_(*settings.backend),
        scratch_(scratch),
        buffers_(*kParts.in<Buffers>(scratch)),
        batch_(batch),
        key_head_(key_head),
        group_(given.shape.heads / given.key_heads),
        depth_(given.shape.depth),
        bytes_(bytes_of(given.type)),
        rows_(rows) {}

  void run() const {
    for_each_row([&](Index i, Index head, Index query) {
      copy_as_bf16(row_of(given_.q, bytes_, batch_, head, query), buffers_.queries + i * depth_);
      buffers_.softmax[i] = {kMasked, 0};
    });
    for (const Range keys : Steps{{0, end_of_keys((rows_.end - 1) / group_)}, kKeys}) add(keys);
    for_each_row([&](Index i, Index head, Index query) {
      float* sums = buffers_.sums + i * depth_;
      const float total = buffers_.softmax[i].total;
      total == 0 ? void(std::fill_n(sums, depth_, 0)) : scale(sums, 1 / total);
      write_floats(backend_, given_.type, sums, depth_, row_of(given_.out, bytes_, batch_, head, query));
    });
  }

 private:
  template <class Visit>
  void for_each_row(Visit visit) const {
    for (Index i = 0, query = rows_.first / group_, member = rows_.first % group_; i < rows_.size(); ++i) {
      visit(i, key_head_ * group_ + member, query);
      if (++member == group_) member = 0, ++query;
    }
  }

  Index end_of_keys(Index query) const { return given_.causal ? std::min(given_.keys, query + 1) : given_.keys; }

  void scale(float* sums, float factor) const {
    for (Index j = 0; j < depth_; ++j) sums[j] *= factor;
  }

  void copy_as_bf16(const char* from, bf16* to) const {
    if (given_.type == BFBLAS_F32) return backend_.vectors.from_float(reinterpret_cast<const float*>(from), to, depth_);
    std::memcpy(to, from, 2 * depth_);
  }

  // Rows of the keys or the values, as lines along the depth.
  Operand rows_of(const bfblas_heads& tensor, Range keys) const {
    const char* first = row_of(tensor, bytes_, batch_, key_head_, keys.first);
    if (given_.type == BFBLAS_BF16) return {first, tensor.row_stride, 1};
    for (Index j = 0; j < keys.size(); ++j)
      copy_as_bf16(first + 4 * j * tensor.row_stride, buffers_.rounded + j * depth_);
    return {buffers_.rounded, depth_, 1};
  }

  void multiply_here(const Problem& problem) const {
    if (is_tiny(problem, backend_)) return multiply_tiny(problem, backend_, choose_tiny(problem, settings_));
    multiply_portions(problem, make_plan(problem, settings_), {0, 1}, 1, scratch_);
  }

  void apply_mask(Index head, Index query, Range keys, float* scores) const {
    const Index bytes = given_.mask_is_boolean ? 1 : bytes_;
    const char* mask = row_of(given_.mask, bytes, batch_, head, query) + keys.first * bytes;
    if (given_.mask_is_boolean) {
      for (Index j = 0; j < keys.size(); ++j) scores[j] += mask[j] ? 0 : kMasked;
    } else {
      const float* terms = read_floats(backend_, given_.type, mask, keys.size(), buffers_.mask);
      for (Index j = 0; j < keys.size(); ++j) scores[j] += terms[j];
    }
  }

  void add(Range keys) const {
    const Index m = rows_.size(), n = keys.size(), scores_ld = stage_ld(n),
                weights_ld = pad(n, 2 * kLineUnit) | 2 * kLineUnit;
    const auto into = [](float* c, Index ldc, float alpha, float beta) {
      return Output{c, ldc, 1, alpha, beta, nullptr, Type::kF32, {}, {}};
    };
    if (given_.scale == 0) {
      std::fill_n(buffers_.scores, m * scores_ld, 0);
    } else {
      multiply_here({m,
                     n,
                     depth_,
                     {buffers_.queries, depth_, 1},
                     rows_of(given_.k, keys),
                     into(buffers_.scores, scores_ld, given_.scale, 0)});
    }
    for_each_row([&](Index i, Index head, Index query) {
      const Range seen = {keys.first, std::clamp(end_of_keys(query), keys.first, keys.end)};
      float* scores = buffers_.scores + i * scores_ld;
      bf16* weights = buffers_.weights + i * weights_ld;
      if (given_.mask.data) apply_mask(head, query, seen, scores);
      const float earlier = backend_.vectors.exponentiate(scores, seen.size(), buffers_.softmax[i], weights);
      std::fill(weights + seen.size(), weights + n, 0);
      if (keys.first > 0) scale(buffers_.sums + i * depth_, earlier);
    });
    const Operand values = rows_of(given_.v, keys);
    multiply_here({m,
                   depth_,
                   n,
                   {buffers_.weights, weights_ld, 1},
                   {values.data, 1, values.line_stride},
                   into(buffers_.sums, depth_, 1, keys.first > 0 ? 1 : 0)});
  }

  const bfblas_attention_arguments& given_;
  const Settings& settings_;
  const Backend& backend_;
  std::byte* scratch_;
  Buffers& buffers_;
  Index batch_, key_head_, group_, depth_, bytes_;
  Range rows_;
};

}  // namespace

Shared attend(const bfblas_attention_arguments& given, const Settings& settings) {
  const auto [batch, heads, queries, depth] = given.shape;
  const Index rows = queries * (heads / given.key_heads), blocks = ceil_div(rows, kRows),
              tasks = batch * given.key_heads * blocks;
  // Two products, and the exponentials between them cost about as much as a third.
  const Problem scores = {
      ceil_div(rows, blocks), given.keys, depth, {}, {}, {nullptr, 0, 1, 1, 0, nullptr, {}, {}, {}}};
  const Team team(3 * static_cast<double>(tasks) * rough_ns(scores, *settings.backend), settings.eager_threads);
  return team.run(tasks, ScratchLease(), [&](Index task, std::byte* scratch) {
    const Index head = task / blocks;
    Task(given, head / given.key_heads, head % given.key_heads, share_of(rows, task % blocks, blocks), settings,
         scratch)
        .run();
  });
}

}  // namespace bfblas
