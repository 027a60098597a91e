"""Multiplies NumPy arrays of ml_dtypes.bfloat16 through ctypes.

pip install numpy ml_dtypes
python with_numpy.py [path of libbfblas.so]
"""

import ctypes
import sys
from typing import Any

import numpy as np
from ml_dtypes import bfloat16
from numpy.ctypeslib import ndpointer
from numpy.typing import NDArray

ROW_MAJOR = 101
NO_TRANS = 111


def load(path: str) -> ctypes.CDLL:
    """Opens the library and declares cblas_sbgemm64_, whose sizes are as wide as NumPy's."""
    library = ctypes.CDLL(path)
    enum, size, scalar = ctypes.c_int, ctypes.c_int64, ctypes.c_float
    operand = ndpointer(bfloat16, ndim=2, flags="C")
    result = ndpointer(np.float32, ndim=2, flags="C")
    gemm = library.cblas_sbgemm64_
    gemm.argtypes = [enum, enum, enum, size, size, size, scalar, operand, size, operand, size, scalar, result, size]
    gemm.restype = None
    return library


def matmul(library: ctypes.CDLL, a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.float32]:
    """Returns a @ b in fp32, for two bf16 matrices."""
    (m, k), (rows_of_b, n) = a.shape, b.shape
    if k != rows_of_b:
        raise ValueError(f"cannot multiply {a.shape} by {b.shape}")
    a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)
    c = np.empty((m, n), np.float32)
    library.cblas_sbgemm64_(ROW_MAJOR, NO_TRANS, NO_TRANS, m, n, k, 1.0, a, k, b, n, 0.0, c, n)
    return c


def main() -> None:
    library = load(sys.argv[1] if len(sys.argv) > 1 else "libbfblas.so")
    random = np.random.default_rng(0)
    a = random.standard_normal((300, 500)).astype(bfloat16)
    b = random.standard_normal((500, 200)).astype(bfloat16)

    c = matmul(library, a, b)

    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64), atol=1e-3, equal_nan=False)
    print(f"the {c.shape[0]} x {c.shape[1]} product is right")


if __name__ == "__main__":
    main()
