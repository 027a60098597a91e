"""A linear layer for NumPy arrays."""

from typing import Any, Literal

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._native import ACTIVATIONS, Weights

Activation = Literal["relu", "gelu", "silu"] | None


class Linear:
    """Computes activation(x @ weight.T + bias) on weights that are rounded to bfloat16 and packed once.

    Arrays are bfloat16 or float32. The layer keeps copies and never changes, so threads may share it.
    """

    __slots__ = ("_activation", "_bias", "_code", "_weights")

    def __init__(self, weight: NDArray[Any], bias: NDArray[Any] | None = None, activation: Activation = None) -> None:
        if activation not in ACTIVATIONS:
            raise ValueError(f"activation is {activation!r}, not one of {list(ACTIVATIONS)}")
        self._activation = activation
        self._code = ACTIVATIONS[activation]
        self._weights = Weights.from_array(weight)
        # A call on no rows checks the bias.
        self._weights.apply(weight[:0], bias)
        self._bias = None if bias is None else bias.astype(np.float32)

    def __call__(
        self, x: NDArray[Any], out: NDArray[Any] | None = None, *, dtype: DTypeLike | None = None
    ) -> NDArray[Any]:
        """Applies the layer along the last axis. The result has the type of x, unless `dtype` or `out` differs."""
        return self._weights.apply(x, self._bias, self._code, out, dtype)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of outputs and inputs."""
        return self._weights.outputs, self._weights.inputs

    @property
    def nbytes(self) -> int:
        """The memory that the packed weights take."""
        return self._weights.nbytes

    @property
    def weight(self) -> NDArray[Any]:
        """A read-only bfloat16 copy of the weights."""
        weight = np.empty(self.shape, ml_dtypes.bfloat16)
        self._weights.unpack(weight)
        weight.flags.writeable = False
        return weight

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.weight, self._bias, self._activation)

    def __repr__(self) -> str:
        return f"Linear(shape={self.shape}, bias={self._bias is not None}, activation={self._activation!r})"
