"""The command line."""

import argparse
import sys
from pathlib import Path

from .. import get_backend


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bfblas.bench", description="Compares bfblas.torch.optimize with stock PyTorch in fp32 and bf16."
    )
    parser.add_argument("model", help="the name or folder of a Hugging Face model of text or images")
    parser.add_argument("--threads", type=positive, help="default: PyTorch's own count")
    parser.add_argument("--rounds", type=positive, default=5, help="default: %(default)s")
    parser.add_argument("--tokens", type=positive, default=128, help="the length of a prompt; default: %(default)s")
    parser.add_argument("--plot", type=Path, default=Path("bfblas-bench.svg"), help="default: %(default)s")
    arguments = parser.parse_args()
    if not arguments.plot.parent.is_dir() or arguments.plot.suffix not in (".svg", ".png", ".pdf"):
        parser.error("--plot must name an .svg, .png or .pdf file in a folder that exists")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    try:
        import torch
        import transformers

        from . import measure, report, workloads
    except ModuleNotFoundError as error:
        sys.exit(f"{error}: the comparison needs the package's extra, bfblas[bench]")

    transformers.logging.disable_progress_bar()
    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    try:
        subject = workloads.Subject(arguments.model)
        chosen = subject.workloads(arguments.tokens)
    except (OSError, ValueError) as error:
        sys.exit(f"{arguments.model}: {error}")

    results = measure.measure(subject, chosen, arguments.rounds)
    title = f"{arguments.model}, PyTorch {torch.__version__}, {get_backend()}, threads: {torch.get_num_threads()}"
    print(f"{title}\n\n{report.table(results)}\n")
    report.plot(results, title, arguments.plot)
    print(f"The plot is in {arguments.plot}")


if __name__ == "__main__":
    main()
