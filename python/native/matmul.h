// Products of stacks of matrices, with the rules of numpy.matmul.
#pragma once

#include "array.h"

namespace bfblas::python {

// With `accumulate` the product is added to `out`, which must then be dense and apart from the operands.
nb::object matmul(const Host& host, nb::handle a, nb::handle b, nb::handle out, nb::handle dtype, bool accumulate);

}  // namespace bfblas::python
