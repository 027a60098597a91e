"""Threads, forked workers and torchrun ranks, each in a process of its own."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("torch")

SETUP = """
import multiprocessing, threading, torch, bfblas.torch
layer = bfblas.torch.optimize(torch.nn.Linear(1024, 1024).bfloat16()).requires_grad_(False)
x = torch.ones(1024, 1024).bfloat16()
bfblas.torch.enable()
def work(_=None):
    return layer(x)[-1].tolist(), (x @ x)[-1].tolist()
"""


def run(*arguments, **variables):
    command = [sys.executable, *arguments]
    process = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=200)
    assert process.returncode == 0, process.stderr
    return process


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_calls_follow_set_num_threads():
    script = """
for count in (1, 2):
    torch.set_num_threads(count)
    work()
    (thread := threading.Thread(target=work)).start()
    thread.join()
"""
    log = run("-c", SETUP + script, BFBLAS_VERBOSE="1").stderr
    assert re.findall(r"(?:linear|bgemm) m=1024 .*threads=(\d+)", log) == ["1"] * 4 + ["2"] * 4


def test_forked_workers():
    script = """
expected = work()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(work, range(4)) == [expected] * 4)
"""
    assert run("-c", SETUP + script).stdout == "True\n"


def test_two_ranks_split_a_layer():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"
    script = Path(__file__).with_name("split_layer.py")
    assert run("-m", "torch.distributed.run", *options, script, GLOO_SOCKET_IFNAME="lo").stdout.count("agrees") == 2
