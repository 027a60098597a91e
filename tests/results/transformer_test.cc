// Attention and RMS norm, against sums in double precision.
#include <cmath>
#include <numeric>

#include "tests/results/suite.h"
#include "tests/support/rounding.h"

namespace bfblas::test {
namespace {

// Values that bf16 holds exactly, with NaN between the rows.
class Tensor {
 public:
  Tensor(bfblas_type type, bfblas_heads_shape shape, const Draw& draw)
      : type_(type), shape_(shape), ld_(shape.depth + 3) {
    for (int64_t at = 0; at < shape.batch * shape.heads * shape.rows * ld_; ++at) {
      floats_.push_back(at % ld_ < shape.depth ? draw(-100, 100) / 64.F : NAN);
      halves_.push_back(round_to_bf16(floats_.back()));
    }
  }

  bfblas_heads heads() {
    return {type_ == BFBLAS_F32 ? static_cast<void*>(floats_.data()) : halves_.data(), shape_.rows * shape_.heads * ld_,
            ld_, shape_.heads * ld_};
  }
  double operator()(int64_t batch, int64_t head, int64_t row, int64_t j) const {
    const int64_t at = ((batch * shape_.rows + row) * shape_.heads + head) * ld_ + j;
    return type_ == BFBLAS_F32 ? floats_[at] : widen(halves_[at]);
  }

 private:
  bfblas_type type_;
  bfblas_heads_shape shape_;
  int64_t ld_;
  std::vector<float> floats_;
  std::vector<uint16_t> halves_;
};

template <class Visit>
void for_each_row(const bfblas_heads_shape& shape, Visit visit) {
  for (int64_t at = 0; at < shape.batch * shape.heads * shape.rows && !testing::Test::HasFailure(); ++at) {
    visit(at / shape.rows / shape.heads, at / shape.rows % shape.heads, at % shape.rows);
  }
}

TEST_P(Results, AttentionIsWithinItsBoundOnAnyThreadCount) {
  const std::pair<int64_t, int64_t> sizes[] = {{1, 1},  {3, 0},   {1, 530},  {9, 33},
                                               {70, 5}, {17, 17}, {2, 1030}, {45, 70}};
  for (int repeat = 0; repeat < (has_budget() ? 8 : 24); ++repeat) {
    const auto [queries, keys] = sizes[repeat % 8];
    const auto type = pick(draw_, {BFBLAS_BF16, BFBLAS_F32});
    const int64_t key_heads = draw_(1, 2), group = draw_(1, 3), depth = pick(draw_, {1, 9, has_budget() ? 16 : 64});
    const bfblas_heads_shape shape = {draw_(1, 2), key_heads * group, queries, depth},
                             key_shape = {shape.batch, key_heads, keys, depth};
    Tensor q(type, shape, draw_), k(type, key_shape, draw_), v(type, key_shape, draw_), out(type, shape, draw_),
        threaded = out;
    Tensor terms(type, {1, 1, queries, keys}, draw_);
    std::vector<char> seen(queries * keys);
    for (char& flag : seen) flag = static_cast<char>(draw_(0, 2));
    const int64_t kind = repeat % 3;
    const bfblas_heads masks[] = {{}, {terms.heads().data, 0, 0, keys + 3}, {seen.data(), 0, 0, keys}};
    bfblas_attention_arguments given = {type,
                                        shape,
                                        key_heads,
                                        keys,
                                        q.heads(),
                                        k.heads(),
                                        v.heads(),
                                        out.heads(),
                                        masks[kind],
                                        kind == 2,
                                        keys < 100 && draw_(0, 1) == 1,
                                        0.7F};
    ASSERT_EQ(bfblas_attention(&given), BFBLAS_SUCCESS);
    given.out = threaded.heads();
    settings().eager_threads = true;
    ASSERT_EQ(bfblas_attention(&given), BFBLAS_SUCCESS);
    settings().eager_threads = false;

    for_each_row(shape, [&, keys = keys](int64_t batch, int64_t head, int64_t row) {
      std::vector<double> weights(keys);
      for (int64_t key = 0; key < keys; ++key) {
        double score = kind == 1 ? terms(0, 0, row, key) : 0;
        for (int64_t j = 0; j < depth; ++j)
          score += given.scale * q(batch, head, row, j) * k(batch, head / group, key, j);
        weights[key] = (given.causal && key > row) || (kind == 2 && !seen[row * keys + key]) ? 0 : std::exp(score);
      }
      const double total = std::reduce(weights.begin(), weights.end());
      for (int64_t j = 0; j < depth; ++j) {
        double sum = 0;
        for (int64_t key = 0; key < keys; ++key) sum += weights[key] * v(batch, head / group, key, j);
        ASSERT_NEAR(out(batch, head, row, j), total == 0 ? 0 : sum / total, 0x1p-7 * 100 / 64) << repeat;
        ASSERT_EQ(out(batch, head, row, j), threaded(batch, head, row, j)) << repeat;
      }
      ASSERT_TRUE(std::isnan(out(batch, head, row, depth)));
    });
  }
}

TEST_P(Results, RmsNormRoundsOnce) {
  for (const bfblas_type type : {BFBLAS_BF16, BFBLAS_F32}) {
    const double error = type == BFBLAS_BF16 ? 0x1p-8 : 0x1p-20;
    constexpr int64_t kN = 531;
    Tensor in(type, {1, 1, 3, kN}, draw_), weight(type, {1, 1, 1, kN}, draw_), out = in;
    ASSERT_EQ(
        bfblas_rms_norm(type, 3, kN, in.heads().data, kN + 3, weight.heads().data, 0.25F, out.heads().data, kN + 3),
        BFBLAS_SUCCESS);
    for (int64_t row = 0; row < 3; ++row) {
      double squares = 0;
      for (int64_t j = 0; j < kN; ++j) squares += in(0, 0, row, j) * in(0, 0, row, j);
      for (int64_t j = 0; j < kN; ++j) {
        const double exact = weight(0, 0, 0, j) * in(0, 0, row, j) / std::sqrt(squares / kN + 0.25);
        ASSERT_NEAR(out(0, 0, row, j), exact, error * std::abs(exact));
      }
    }
  }
}

TEST_P(Results, TransformerStepsRefuseBadArguments) {
  std::vector<float> in(64, 1), out(64, -7);
  const bfblas_heads x = {in.data(), 16, 8, 4}, y = {out.data(), 16, 8, 4};
  const bfblas_attention_arguments good = {BFBLAS_F32, {1, 2, 2, 4}, 1, 2, x, x, x, y, {}, 0, 0, 1};
  const auto status = [&](auto spoil) {
    bfblas_attention_arguments given = good;
    spoil(given);
    return bfblas_attention(&given);
  };
  EXPECT_EQ(bfblas_attention(nullptr), BFBLAS_NULL_POINTER);
  EXPECT_EQ(status([](auto& given) { given.v.data = nullptr; }), BFBLAS_NULL_POINTER);
  EXPECT_EQ(status([](auto& given) { given.type = static_cast<bfblas_type>(2); }), BFBLAS_BAD_TYPE);
  EXPECT_EQ(status([](auto& given) { given.key_heads = 3; }), BFBLAS_BAD_SIZE);
  EXPECT_EQ(status([](auto& given) { given.keys = -1; }), BFBLAS_BAD_SIZE);
  EXPECT_EQ(status([](auto& given) { given.shape.depth = BFBLAS_MOST_DEPTH + 1; }), BFBLAS_BAD_SIZE);
  EXPECT_EQ(status([](auto& given) { given.q.row_stride = INT64_MAX; }), BFBLAS_BAD_SIZE);
  EXPECT_EQ(status([](auto& given) { given.k.row_stride = 3; }), BFBLAS_BAD_STRIDE);
  EXPECT_EQ(bfblas_rms_norm(BFBLAS_F32, 2, 4, in.data(), 3, in.data(), 0, out.data(), 4), BFBLAS_BAD_STRIDE);
  EXPECT_EQ(bfblas_rms_norm(BFBLAS_F32, 2, 4, in.data(), 4, nullptr, 0, out.data(), 4), BFBLAS_NULL_POINTER);
  EXPECT_EQ(out, std::vector<float>(64, -7));
}

}  // namespace
}  // namespace bfblas::test
