#include "transformer.h"

#include <cmath>

#include "weights.h"

namespace bfblas::python {
namespace {

void require(bool holds) {
  if (!holds) raise_value_error("the tensors do not fit one another, or their rows are not dense");
}

// An axis of length 1 is broadcast.
bfblas_heads heads_of(const Array& array, const bfblas_heads_shape& shape) {
  require(array.shape.size() == 4 && array.addressable && array.shape.back() == shape.depth);
  require(shape.depth == 1 || array.strides.back() == 1);
  const auto stride = [&](int axis, Index length) {
    require(array.shape[axis] == length || array.shape[axis] == 1);
    return array.shape[axis] == 1 ? 0 : array.strides[axis];
  };
  return {array.data, stride(0, shape.batch), stride(1, shape.heads), stride(2, shape.rows)};
}

bfblas_heads_shape shape_of(const Array& array) {
  require(array.shape.size() == 4);
  return {array.shape[0], array.shape[1], array.shape[2], array.shape[3]};
}

}  // namespace

nb::object attention(nb::handle q, nb::handle k, nb::handle v, nb::handle mask, std::optional<float> scale,
                     bool causal) {
  const Host& host = torch_host();
  const Array queries = host.view(q, "q"), keys = host.view(k, "k"), values = host.view(v, "v");
  require(keys.type == queries.type && values.type == queries.type && keys.shape == values.shape);
  const bfblas_heads_shape shape = shape_of(queries);
  const bfblas_heads_shape key_shape = {shape.batch, shape_of(keys).heads, keys.shape[2], shape.depth};
  Extents result_shape = queries.shape;
  std::swap(result_shape[1], result_shape[2]);
  const Array result = host.empty(result_shape, queries.type, queries);
  bfblas_attention_arguments arguments = {.type = queries.type,
                                          .shape = shape,
                                          .key_heads = key_shape.heads,
                                          .keys = key_shape.rows,
                                          .q = heads_of(queries, shape),
                                          .k = heads_of(keys, key_shape),
                                          .v = heads_of(values, key_shape),
                                          .out = {result.data, result.strides[0], result.strides[2], result.strides[1]},
                                          .mask = {},
                                          .mask_is_boolean = 0,
                                          .causal = causal,
                                          .scale = scale.value_or(1 / std::sqrt(static_cast<float>(shape.depth)))};
  if (!mask.is_none()) {
    arguments.mask_is_boolean = is_boolean_tensor(mask);
    const Array terms = arguments.mask_is_boolean ? host.view_bytes(mask) : host.view(mask, "mask");
    require(arguments.mask_is_boolean || terms.type == queries.type);
    arguments.mask = heads_of(terms, {shape.batch, shape.heads, shape.rows, key_shape.rows});
  }
  run_without_gil([&] { return bfblas_attention(&arguments); });
  return result.owner;
}

nb::object rms_norm(nb::handle x, nb::handle weight, float epsilon) {
  const Host& host = torch_host();
  const Array input = host.view(x, "x"), gains = host.view(weight, "weight");
  require(input.shape.size() > 0 && gains.shape.size() == 1 && gains.shape[0] == input.shape.back());
  const std::optional<Index> stride = row_stride(input);
  require(gains.type == input.type && stride && row_stride(gains));
  const Array result = host.empty(input.shape, input.type, input);
  const Index n = gains.shape[0];
  run_without_gil([&] {
    return bfblas_rms_norm(input.type, row_count(input.shape), n, input.data, stride.value_or(0), gains.data, epsilon,
                           result.data, n);
  });
  return result.owner;
}

}  // namespace bfblas::python
