"""The fusing compiler beside Inductor and XLA: python -m bench.peers.compiler"""

import argparse
import json
import subprocess
import time

from .cases import FUSIONS, Case
from .harness import Peer, format_time, geometric_mean, print_heading, print_row, started, time_case

SHAPES = ((256, 1024), (16384, 1024))
ONE_OP = {"relu": "x", "silu": "x", "gelu": "x", "mish": "x", "log": "x", "softmax": "x", "layer_norm": "xww"}


def fusions(peers: dict[str, Peer], shapes: list[tuple[int, int]]) -> None:
    print_heading(["Fusion", "Shape", "Pass", *peers, "Speed-up"])
    ratios = []
    for name, (operands, _) in FUSIONS.items():
        for shape in shapes:
            for backward in (False, True):
                seconds = time_case(peers, Case(name, operands, shape, backward))
                ours, *others = seconds.values()
                ratios.append(min(others) / ours)
                place = [name, "x".join(map(str, shape)), "both" if backward else "forward"]
                print_row([*place, *map(format_time, seconds.values()), f"{ratios[-1]:.2f}"])
    print(f"\nOver the better peer, in geometric mean: {geometric_mean(ratios):.2f}")


def latency(peers: dict[str, Peer]) -> None:
    """From the function to its first result, once another op has started each compiler up."""
    pair = [peers["primcheck"], peers["XLA"]]
    print_heading(["Op", "primcheck", "XLA", "Speed-up"])
    ratios = []
    for name, operands in {"tanh": "x", **ONE_OP}.items():
        ours, theirs = (peer.ask("compile_seconds", Case(name, operands, SHAPES[0])) for peer in pair)
        ratios.append(theirs / ours)
        print_row(
            [
                name if name in ONE_OP else "(start-up)",
                format_time(ours),
                format_time(theirs),
                f"{ratios[-1]:.1f}",
            ]
        )
    print(f"\nIn geometric mean: {geometric_mean(ratios[1:]):.1f}")


def exhaustive(peers: dict[str, Peer], prim: str) -> None:
    theirs = peers["Inductor"].ask("exhaustive_seconds", 16)
    start = time.perf_counter()
    command = [prim, "check", "swish", "--dtype", "f32", "--grad", "1", "--exhaustive", "--json", "-"]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    subjects = {result["subject"] for result in report["results"]}
    ours = (time.perf_counter() - start) / len(subjects)
    print(f"\nAll 2^32 inputs of swish: {format_time(ours)} for each of {len(subjects)} subjects;", end=" ")
    print(
        f"a chunked PyTorch loop {format_time(theirs)}, from a sixteenth of them; {theirs / ours:.1f} times"
    )


def main() -> None:
    parts = ["latency", "fusions", "exhaustive"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--shape", type=lambda text: tuple(map(int, text.split("x"))), action="append")
    parser.add_argument("--prim", default="prim", help="the command")
    arguments = parser.parse_args()
    with started({"primcheck": "compiled", "Inductor": "inductor", "XLA": "xla"}) as peers:
        print(", ".join(peer.version for peer in peers.values()))
        chosen = arguments.only or parts
        if "latency" in chosen:
            latency(peers)
        if "fusions" in chosen:
            fusions(peers, arguments.shape or list(SHAPES))
        if "exhaustive" in chosen:
            exhaustive(peers, arguments.prim)


if __name__ == "__main__":
    main()
