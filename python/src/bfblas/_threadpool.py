"""Lets threadpoolctl list and limit the library."""

import ctypes

import threadpoolctl


class Controller(threadpoolctl.LibController):
    """Goes through the file that threadpoolctl found, since a process may hold a second copy of the library."""

    user_api = "blas"
    internal_api = "bfblas"
    filename_prefixes = ("libbfblas",)
    check_symbols = ("bfblas_get_num_threads",)

    def get_num_threads(self) -> int:
        return int(self.dynlib.bfblas_get_num_threads())

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.bfblas_set_num_threads(num_threads)

    def get_version(self) -> str:
        return self._text("bfblas_get_version")

    def set_additional_attributes(self) -> None:
        self.architecture = self._text("bfblas_get_backend")

    def _text(self, function: str) -> str:
        text: bytes = ctypes.CFUNCTYPE(ctypes.c_char_p)((function, self.dynlib))()
        return text.decode()


def register() -> None:
    threadpoolctl.register(Controller)
