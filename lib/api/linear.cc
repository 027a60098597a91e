// Packed weights and linear layers.
#include "lib/api/call.h"
#include "lib/rows.h"
#include "lib/weights.h"

namespace bfblas {
namespace {

static_assert(static_cast<int>(Type::kF32) == BFBLAS_F32 && static_cast<int>(Activation::kRelu) == BFBLAS_RELU &&
              static_cast<int>(Activation::kGelu) == BFBLAS_GELU && static_cast<int>(Activation::kSilu) == BFBLAS_SILU);

}  // namespace

BFBLAS_EXPORT bfblas_status bfblas_pack(bfblas_weights** out, bfblas_type type, const void* w, int64_t n, int64_t k,
                                        int64_t n_stride, int64_t k_stride) {
  if (!out) return BFBLAS_NULL_POINTER;
  if (!is_type(type)) return BFBLAS_BAD_TYPE;
  if (n < 0 || k < 0 || n > kMostBytes / 4 || k > kMostBytes / 4 || !fits_in_memory(n, k, k, 2)) return BFBLAS_BAD_SIZE;
  if (n > 0 && k > 0) {
    if (!w) return BFBLAS_NULL_POINTER;
    if (!fits_in_memory(n, n_stride, 1, bytes_of(type)) || !fits_in_memory(k, k_stride, 1, bytes_of(type))) {
      return BFBLAS_BAD_SIZE;
    }
  }
  const WeightsSource source = {static_cast<Type>(type), w, n > 1 ? n_stride : 0, k > 1 ? k_stride : 1};
  bfblas_weights* weights = nullptr;
  run_logged("pack", {.n = n, .k = k}, [&](const Settings& current) {
    Shared shared;
    weights = pack_weights(source, n, k, current, shared);
    return shared;
  });
  if (!weights) return BFBLAS_OUT_OF_MEMORY;
  *out = weights;
  return BFBLAS_SUCCESS;
}

BFBLAS_EXPORT bfblas_status bfblas_linear(const bfblas_weights* weights, int64_t m, bfblas_type x_type, const void* x,
                                          int64_t ldx, const float* bias, bfblas_activation activation,
                                          bfblas_type y_type, void* y, int64_t ldy) {
  if (!weights) return BFBLAS_NULL_POINTER;
  if (!is_type(x_type) || !is_type(y_type)) return BFBLAS_BAD_TYPE;
  if (activation < BFBLAS_IDENTITY || activation > BFBLAS_SILU) return BFBLAS_BAD_ACTIVATION;
  if (m < 0) return BFBLAS_BAD_SIZE;
  const Index n = weights->n, k = weights->k;
  if (ldx < k || ldy < n) return BFBLAS_BAD_STRIDE;
  if (!fits_in_memory(m, ldx, k, bytes_of(x_type)) || !fits_in_memory(m, ldy, n, bytes_of(y_type)))
    return BFBLAS_BAD_SIZE;
  if (m > 0 && n > 0 && (!y || (!x && k > 0))) return BFBLAS_NULL_POINTER;

  if (m == 0 || n == 0) return BFBLAS_SUCCESS;

  run_logged("linear", {m, n, k}, [&](const Settings& current) {
    Shared shared;
    for (const PackedColumns& part : weights->parts) {
      const Index first = part.columns.first;
      if (part.columns.size() == 0) continue;
      const Problem problem = {.m = m,
                               .n = part.columns.size(),
                               .k = k,
                               .a = {x, m > 1 ? ldx : 0, 1, x_type == BFBLAS_F32 ? Storage::kF32 : Storage::kBf16},
                               .b = {&part.weights, 0, part.weights.nr == 1 ? 1 : 0, Storage::kWeights},
                               .out = {static_cast<char*>(y) + first * bytes_of(y_type),
                                       m > 1 ? ldy : 0,
                                       1,
                                       1,
                                       0,
                                       bias ? bias + first : nullptr,
                                       static_cast<Type>(y_type),
                                       static_cast<Activation>(activation),
                                       {}}};
      shared = wider(shared, multiply(problem, current));
    }
    return shared;
  });
  return BFBLAS_SUCCESS;
}

BFBLAS_EXPORT int64_t bfblas_weights_bytes(const bfblas_weights* weights) { return weights ? bytes_held(*weights) : 0; }

BFBLAS_EXPORT bfblas_status bfblas_unpack(const bfblas_weights* weights, int64_t count, const int64_t* rows,
                                          bfblas_type type, void* out, int64_t ldo) {
  if (!weights) return BFBLAS_NULL_POINTER;
  if (!is_type(type)) return BFBLAS_BAD_TYPE;
  if (count < 0 || count > kMostBytes / 8) return BFBLAS_BAD_SIZE;
  const Index n = weights->n, k = weights->k;
  if (ldo < k) return BFBLAS_BAD_STRIDE;
  if (!fits_in_memory(count, ldo, k, bytes_of(type))) return BFBLAS_BAD_SIZE;
  if (count > 0 && k > 0 && !out) return BFBLAS_NULL_POINTER;
  if (rows ? std::any_of(rows, rows + count, [&](Index row) { return row < 0 || row >= n; }) : count > n)
    return BFBLAS_BAD_ROW;
  if (k == 0) return BFBLAS_SUCCESS;

  run_logged("unpack", {.k = k, .count = count}, [&](const Settings& current) {
    constexpr double kValueNs = 0.7;
    return share_out(count, static_cast<double>(count * k) * kValueNs, current, [&](Range share) {
      for (Index i = share.first; i < share.end; ++i) {
        unpack_row(*weights, rows ? rows[i] : i, static_cast<Type>(type),
                   static_cast<char*>(out) + i * ldo * bytes_of(type));
      }
    });
  });
  return BFBLAS_SUCCESS;
}

BFBLAS_EXPORT void bfblas_free(bfblas_weights* weights) { free_weights(weights); }

BFBLAS_EXPORT const char* bfblas_status_string(bfblas_status status) {
  switch (status) {
    case BFBLAS_SUCCESS:
      return "success";
    case BFBLAS_NULL_POINTER:
      return "a pointer that is needed is null";
    case BFBLAS_BAD_TYPE:
      return "a type is neither BFBLAS_BF16 nor BFBLAS_F32";
    case BFBLAS_BAD_ACTIVATION:
      return "the activation is not a bfblas_activation";
    case BFBLAS_BAD_SIZE:
      return "a size is negative or not allowed, or a matrix is too large to fit in memory";
    case BFBLAS_BAD_STRIDE:
      return "a stride is less than the length of a row";
    case BFBLAS_OUT_OF_MEMORY:
      return "out of memory";
    case BFBLAS_BAD_ROW:
      return "a row is not one of the weights'";
    case BFBLAS_BAD_THREADING:
      return "the threading is not a bfblas_threading, or an executor has no threads";
  }
  return "unknown status";
}

}  // namespace bfblas
