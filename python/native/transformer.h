// The steps of a transformer between its linear layers, on PyTorch's tensors. Each raises ValueError or TypeError for
// tensors that it cannot take as they lie.
#pragma once

#include <optional>

#include "array.h"

namespace bfblas::python {

// q, k and v have the axes batch, head, row and depth. The result has row before head, as the next layer wants it.
nb::object attention(nb::handle q, nb::handle k, nb::handle v, nb::handle mask, std::optional<float> scale,
                     bool causal);

nb::object rms_norm(nb::handle x, nb::handle weight, float epsilon);

}  // namespace bfblas::python
