// bfblas_attention and bfblas_rms_norm.
#include "lib/api/call.h"
#include "lib/rows.h"

namespace bfblas {
namespace {

// A shape with no element needs no data.
bfblas_status check(const bfblas_heads& tensor, const bfblas_heads_shape& shape, Index bytes) {
  const auto [batch, heads, rows, depth] = shape;
  if ((batch | heads | rows | depth) < 0) return BFBLAS_BAD_SIZE;
  if (batch == 0 || heads == 0 || rows == 0 || depth == 0) return BFBLAS_SUCCESS;
  if (!tensor.data) return BFBLAS_NULL_POINTER;
  // Strides of 0 must not hide a count that overflows.
  const bool fits = fits_in_memory(rows, depth, depth, bytes) && fits_in_memory(heads, rows * depth, depth, bytes) &&
                    fits_in_memory(batch, heads * rows * depth, depth, bytes) &&
                    fits_in_memory(batch, tensor.batch_stride, depth, bytes) &&
                    fits_in_memory(heads, tensor.head_stride, depth, bytes) &&
                    fits_in_memory(rows, tensor.row_stride, depth, bytes);
  return fits ? BFBLAS_SUCCESS : BFBLAS_BAD_SIZE;
}

bfblas_status first_failure(std::initializer_list<bfblas_status> statuses) {
  const auto* found = std::ranges::find_if(statuses, [](bfblas_status status) { return status != BFBLAS_SUCCESS; });
  return found == statuses.end() ? BFBLAS_SUCCESS : *found;
}

bool is_empty(const bfblas_heads_shape& shape) {
  return std::min({shape.batch, shape.heads, shape.rows, shape.depth}) == 0;
}

}  // namespace

BFBLAS_EXPORT bfblas_status bfblas_attention(const bfblas_attention_arguments* arguments) {
  if (!arguments) return BFBLAS_NULL_POINTER;
  const bfblas_attention_arguments& given = *arguments;
  if (!is_type(given.type)) return BFBLAS_BAD_TYPE;
  const auto [batch, heads, queries, depth] = given.shape;
  if (depth > BFBLAS_MOST_DEPTH || given.key_heads < 1 || heads % given.key_heads != 0) return BFBLAS_BAD_SIZE;
  const Index bytes = bytes_of(given.type);
  const bfblas_heads_shape keys = {batch, given.key_heads, given.keys, depth};
  const bfblas_status status =
      first_failure({check(given.q, given.shape, bytes), check(given.k, keys, bytes), check(given.v, keys, bytes),
                     check(given.out, given.shape, bytes),
                     given.mask.data ? check(given.mask, {batch, heads, queries, given.keys}, bytes) : BFBLAS_SUCCESS});
  if (status != BFBLAS_SUCCESS || is_empty(given.shape)) return status;
  if (given.keys > 1 && std::min(given.k.row_stride, given.v.row_stride) < depth) return BFBLAS_BAD_STRIDE;
  run_logged("attention", {queries, given.keys, depth, batch * heads},
             [&](const Settings& settings) { return attend(given, settings); });
  return BFBLAS_SUCCESS;
}

BFBLAS_EXPORT bfblas_status bfblas_rms_norm(bfblas_type type, int64_t m, int64_t n, const void* x, int64_t ldx,
                                            const void* weight, float epsilon, void* y, int64_t ldy) {
  if (!is_type(type)) return BFBLAS_BAD_TYPE;
  if (m < 0 || n < 0) return BFBLAS_BAD_SIZE;
  if (ldx < n || ldy < n) return BFBLAS_BAD_STRIDE;
  if (!fits_in_memory(m, std::max(ldx, ldy), n, bytes_of(type))) return BFBLAS_BAD_SIZE;
  if (m == 0 || n == 0) return BFBLAS_SUCCESS;
  if (!x || !weight || !y) return BFBLAS_NULL_POINTER;
  run_logged("rms_norm", {m, n},
             [&](const Settings& settings) { return rms_norm(type, m, n, x, ldx, weight, epsilon, y, ldy, settings); });
  return BFBLAS_SUCCESS;
}

}  // namespace bfblas
