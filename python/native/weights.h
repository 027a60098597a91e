// A packed weight matrix, and what can be computed with it.
#pragma once

#include <memory>

#include "array.h"

namespace bfblas::python {

// Raises the Python exception that matches a failure.
void check(bfblas_status status);

template <class Call>
void run_without_gil(Call call) {
  check([&] {
    const nb::gil_scoped_release release;
    return call();
  }());
}

class Weights {
 public:
  // The matrix has a row for each output.
  Weights(const Host& host, nb::handle matrix);

  Index outputs() const { return outputs_; }
  Index inputs() const { return inputs_; }
  Index bytes() const { return bfblas_weights_bytes(packed_.get()); }

  // Any of `bias`, `out` and `dtype` may be None.
  nb::object apply(nb::handle x, nb::handle bias, bfblas_activation activation, nb::handle out, nb::handle dtype) const;
  // Fills a dense `out` with the rows whose numbers are at `rows`, or with the first rows if that is null.
  void unpack(nb::handle out, const Index* rows) const;

 private:
  const Host& host_;
  Index outputs_ = 0, inputs_ = 0;
  std::unique_ptr<bfblas_weights, decltype(&bfblas_free)> packed_{nullptr, bfblas_free};
};

}  // namespace bfblas::python
