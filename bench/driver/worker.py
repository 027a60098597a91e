"""A process that has one library loaded, and makes calls on request (worker/main.cc)."""

import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .calls import Call
from .errors import BenchError
from .libraries import Library

THREAD_VARIABLES = [f"{prefix}_NUM_THREADS" for prefix in ("BFBLAS", "OPENBLAS", "OMP", "MKL", "DLP")]
# These force OpenBLAS on to slower kernels.
UNWANTED_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def environment(library: Library) -> dict[str, str]:
    inherited = {key: value for key, value in os.environ.items() if key not in UNWANTED_VARIABLES}
    return inherited | dict.fromkeys(THREAD_VARIABLES, str(library.threads)) | dict(library.variables)


class Worker:
    def __init__(self, library: Library, command: Sequence[str | Path], folder: Path | None = None) -> None:
        self.library = library
        self.process = subprocess.Popen(
            [*command, library.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment(library),
            cwd=folder,
        )
        seconds, address, self.kernels = self.reply("loading").split(maxsplit=2)
        self.load_seconds = float(seconds)
        self.address = int(address)

    def reply(self, request: str) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line:
            raise BenchError(f"{self.library.name} ended with status {self.process.wait()} during: {request}")
        return line.strip()

    def ask(self, request: str) -> str:
        print(request, file=self.process.stdin, flush=True)
        return self.reply(request)

    def prepare(self, call: Call) -> bool:
        """Returns whether the library can make the call."""
        return self.ask("prepare " + call.with_options(self.library.options).request()) == "ok"

    def is_right(self, samples: int) -> bool:
        return self.ask(f"check {samples}") == "ok"

    def pause(self) -> None:
        """Stops every thread, since some libraries' idle threads spin."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
