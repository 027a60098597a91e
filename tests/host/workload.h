// One call down each of the library's paths that takes its own stack, scratch or threads.
#pragma once

#include <algorithm>
#include <vector>

#include "product.h"

namespace host {

// Running it allocates nothing outside the library.
class Workload {
 public:
  [[nodiscard]] bool runs_right() {
    return std::ranges::all_of(products_, [](Product& product) { return product.runs_right(); }) && batch_is_right() &&
           bf16_output_is_right() && dot_is_right() && linear_is_right();
  }

  // bfblas_pack is the one call that may report a lack of memory.
  bool pack_was_refused = false;

 private:
  static constexpr int kSide = kLarge.n;

  // Each row of the large product is one product of the batch.
  bool batch_is_right() {
    large_.reset();
    cblas_sbgemm_batch_strided(CblasRowMajor, CblasNoTrans, CblasNoTrans, 1, kSide, kSide, 1, large_.a.data(), kSide,
                               kSide, large_.b.data(), kSide, 0, 1, large_.c.data(), kSide, kSide, kSide);
    return large_.is_right();
  }

  bool bf16_output_is_right() {
    std::ranges::fill(rounded_, truncated(kSide));
    cblas_bgemm(CblasColMajor, CblasTrans, CblasNoTrans, kSide, kSide, kSide, truncated(1), ones_.data(), kSide,
                ones_.data(), kSide, truncated(1), rounded_.data(), kSide);
    return std::ranges::all_of(rounded_, [](bfblas_bf16 value) { return value == truncated(2 * kSide); });
  }

  bool dot_is_right() {
    const int n = static_cast<int>(ones_.size());
    return cblas_sbdot(n, ones_.data(), 1, ones_.data(), 1) == static_cast<float>(n);
  }

  bool linear_is_right() {
    bfblas_weights* weights = nullptr;
    const bfblas_status packed = bfblas_pack(&weights, BFBLAS_BF16, large_.b.data(), kSide, kSide, 1, kSide);
    pack_was_refused = packed == BFBLAS_OUT_OF_MEMORY;
    if (pack_was_refused) return weights == nullptr;
    large_.reset();
    const bfblas_status ran = bfblas_linear(weights, kSide, BFBLAS_BF16, large_.a.data(), kSide, bias_.data(),
                                            BFBLAS_IDENTITY, BFBLAS_F32, large_.c.data(), kSide);
    bfblas_free(weights);
    return ran == BFBLAS_SUCCESS && large_.is_right();
  }

  std::vector<Product> products_{Product(kTiny),           Product({63, 61, 64}),   Product(kSmall),
                                 Product(kLarge),          Product({2, 1000, 700}), Product({1000, 2, 700}),
                                 Product({20, 20, 40'000})};
  Product large_{kLarge};
  std::vector<bfblas_bf16> ones_ = std::vector(16 * large_.a.size(), truncated(1));
  std::vector<bfblas_bf16> rounded_ = std::vector<bfblas_bf16>(large_.c.size());
  std::vector<float> bias_ = std::vector(kSide, Product::kInitialC);
};

}  // namespace host
