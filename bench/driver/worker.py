"""A process that has one library loaded, and makes calls on request (worker/main.cc)."""

import os
import resource
import select
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .calls import Call
from .errors import CallError
from .libraries import Library

THREAD_VARIABLES = [f"{prefix}_NUM_THREADS" for prefix in ("BFBLAS", "OPENBLAS", "OMP", "MKL", "DLP")]
# These force OpenBLAS on to slower kernels.
UNWANTED_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
PEER_PATIENCE = 90  # Seconds, after which a peer is taken to hang.


def environment(library: Library) -> dict[str, str]:
    inherited = {key: value for key, value in os.environ.items() if key not in UNWANTED_VARIABLES}
    return inherited | dict.fromkeys(THREAD_VARIABLES, str(library.threads)) | dict(library.variables)


class Worker:
    def __init__(self, library: Library, command: Sequence[str | Path], folder: Path | None = None) -> None:
        self.library = library
        self.task = "loading"
        self.process = subprocess.Popen(
            [*command, library.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment(library),
            cwd=folder,
        )
        resource.prlimit(self.process.pid, resource.RLIMIT_CORE, (0, 0))
        seconds, address, self.kernels = self.reply().split(maxsplit=2)
        self.load_seconds = float(seconds)
        self.address = int(address)

    def reply(self) -> str:
        assert self.process.stdout
        if not self.library.ours and not select.select([self.process.stdout], [], [], PEER_PATIENCE)[0]:
            raise CallError(f"{self.library.name} was silent for {PEER_PATIENCE} s during {self.task}")
        line: str = self.process.stdout.readline()
        if not line:
            raise CallError(f"{self.library.name} ended with status {self.process.wait()} during {self.task}")
        return line.strip()

    def ask(self, request: str) -> str:
        print(request, file=self.process.stdin, flush=True)
        return self.reply()

    def prepare(self, call: Call) -> bool:
        """Returns whether the library can make the call."""
        self.task = str(call)
        return self.ask("prepare " + call.with_options(self.library.options).request()) == "ok"

    def check(self, samples: int) -> None:
        """Makes the prepared call once."""
        if self.ask(f"check {samples}") != "ok":
            raise CallError(f"{self.library.name} gave a wrong result for {self.task}")

    def pause(self) -> None:
        """Stops every thread, since some libraries' idle threads spin."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def close(self) -> None:
        with self.process:
            self.process.kill()
