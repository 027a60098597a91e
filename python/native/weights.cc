#include "weights.h"

#include <new>
#include <optional>

namespace bfblas::python {
namespace {

// A bias as the library takes it. It is read at every call, so that a change to it cannot be missed.
class Bias {
 public:
  Bias(const Host& host, nb::handle bias, Index length) {
    if (bias.is_none()) return;
    array_ = host.view(bias, "bias");
    if (array_->shape.size() != 1 || array_->shape[0] != length) {
      raise_value_error("bias has shape " + array_->shape.text() + ", not (" + std::to_string(length) + ",)");
    }
    if (!row_stride(*array_)) array_ = host.copy(*array_);
    values_ = reinterpret_cast<const float*>(array_->data);
    if (array_->type == BFBLAS_F32) return;
    widened_ = std::make_unique_for_overwrite<float[]>(length);
    cblas_sbf16tos64_(length, reinterpret_cast<const bfblas_bf16*>(array_->data), 1, widened_.get(), 1);
    values_ = widened_.get();
  }

  const float* values() const { return values_; }
  bool overlaps(const Array& other) const { return array_ && array_->overlaps(other); }

 private:
  std::optional<Array> array_;
  std::unique_ptr<float[]> widened_;
  const float* values_ = nullptr;
};

}  // namespace

void check(bfblas_status status) {
  if (status == BFBLAS_SUCCESS) return;
  if (status == BFBLAS_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status == BFBLAS_BAD_ROW) throw nb::index_error("index out of range of the weights' rows");
  raise_value_error(bfblas_status_string(status));
}

Weights::Weights(const Host& host, nb::handle matrix) : host_(host) {
  Array source = host.view(matrix, "weight");
  if (source.shape.size() != 2) raise_value_error("weight has shape " + source.shape.text() + ", not two axes");
  if (!source.addressable) source = host.copy(source);
  outputs_ = source.shape[0];
  inputs_ = source.shape[1];
  bfblas_weights* packed = nullptr;
  run_without_gil([&] {
    return bfblas_pack(&packed, source.type, source.data, outputs_, inputs_, source.strides[0], source.strides[1]);
  });
  packed_.reset(packed);
}

nb::object Weights::apply(nb::handle x, nb::handle bias, bfblas_activation activation, nb::handle out,
                          nb::handle dtype) const {
  Array input = host_.view(x, "x");
  if (input.shape.size() == 0 || input.shape.back() != inputs_) {
    raise_value_error("x has shape " + input.shape.text() + ", but the layer takes " + std::to_string(inputs_) +
                      " values along the last axis");
  }
  const Bias offsets(host_, bias, outputs_);
  Extents shape = input.shape;
  shape[shape.size() - 1] = outputs_;
  Result result(host_, out, dtype, input.type, shape, input);
  const Array& output = result.array();

  if (!row_stride(input)) input = host_.copy(input);
  if (!out.is_none() && (!row_stride(output) || output.overlaps(input) || offsets.overlaps(output))) result.detour();
  run_without_gil([&] {
    return bfblas_linear(packed_.get(), row_count(shape), input.type, input.data, row_stride(input).value_or(0),
                         offsets.values(), activation, output.type, output.data, row_stride(output).value_or(0));
  });
  return result.finish();
}

void Weights::unpack(nb::handle out, const Index* rows) const {
  const Array output = host_.view(out, "out");
  if (output.shape.size() == 0 || output.shape.back() != inputs_ || row_stride(output) != inputs_ || !output.writable) {
    raise_value_error("out must be writable and dense, with rows as long as those of the weights");
  }
  run_without_gil(
      [&] { return bfblas_unpack(packed_.get(), row_count(output.shape), rows, output.type, output.data, inputs_); });
}

}  // namespace bfblas::python
