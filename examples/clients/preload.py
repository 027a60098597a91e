"""Runs PyTorch workloads in bf16 as installed and under LD_PRELOAD, checks both, and compares their times.

python preload.py attention|transformer path/to/libbfblas.so
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

# Relative distance from the fp32 result. bf16 keeps eight bits, and a whole model rounds after every layer.
TOLERANCE = {"attention": 0.01, "transformer": 0.05}

Results = dict[str, dict[str, float]]


def run(workload: str, repeats: int, **variables: str) -> tuple[Results, list[str]]:
    """Runs workloads.py in a new process, and returns its results and the lines of its stderr."""
    command = [sys.executable, str(Path(__file__).with_name("workloads.py")), workload, f"--repeats={repeats}"]
    environment = os.environ | {"LD_PRELOAD": "", "BFBLAS_VERBOSE": "0"} | variables
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    if process.returncode != 0:
        sys.exit(f"{process.stderr}\nthe {workload} workload failed with status {process.returncode}")
    results: Results = json.loads(process.stdout)
    for name, result in results.items():
        if not result["error"] <= TOLERANCE[workload]:
            sys.exit(f"{name} is wrong: relative error {result['error']:.2g} with {variables or 'no preload'}")
    return results, process.stderr.splitlines()


def show_calls(workload: str, library: str) -> None:
    _, lines = run(workload, 0, LD_PRELOAD=library, BFBLAS_VERBOSE="1")
    calls = Counter(line.partition(" time=")[0] for line in lines if line.startswith("bfblas: ") and " time=" in line)
    if not calls:
        sys.exit("No call reached bfblas. docs/preload.md says which builds of PyTorch it can reach.")
    print(f"{calls.total()} calls reached bfblas, most often:")
    for call, count in calls.most_common(6):
        print(f"{count:8} {call}", flush=True)


def compare(workload: str, library: str, rounds: int, repeats: int) -> None:
    plain, preloaded = [], []
    for index in range(rounds):
        print(f"round {index + 1} of {rounds}", file=sys.stderr)
        plain.append(run(workload, repeats)[0])
        preloaded.append(run(workload, repeats, LD_PRELOAD=library)[0])

    print("| Case | As installed, ms | Preloaded, ms | Speed-up | Error as installed | Error preloaded |")
    print("|---|---|---|---|---|---|")
    for name in plain[0]:
        before, after = (1e3 * min(results[name]["seconds"] for results in side) for side in (plain, preloaded))
        errors = " | ".join(f"{side[0][name]['error']:.2g}" for side in (plain, preloaded))
        print(f"| {name} | {before:.2f} | {after:.2f} | {before / after:.2f} | {errors} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", choices=TOLERANCE)
    parser.add_argument("library", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="pairs of processes, run in turn")
    parser.add_argument("--repeats", type=int, default=8, help="timed calls of each case in a process")
    arguments = parser.parse_args()
    if not arguments.library.is_file():
        parser.error(f"{arguments.library} is not a file")
    if min(arguments.rounds, arguments.repeats) < 1:
        parser.error("--rounds and --repeats must be at least 1")
    library = str(arguments.library.resolve())
    show_calls(arguments.workload, library)
    compare(arguments.workload, library, arguments.rounds, arguments.repeats)


if __name__ == "__main__":
    main()
