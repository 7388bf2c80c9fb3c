"""Measures decomposing and differentiating large graphs: python bench/graph_size.py [OPS...]"""

import os
import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import primcheck as pc
from primcheck import ops

PRIM = Path(os.environ.get("PRIM", Path(pc.__file__).parents[2] / "bin/prim"))
OPS_PER_BLOCK = 10


def network(count: int) -> pc.Model:
    """Residual blocks with a product, two row ops, three activations and four arithmetic ops each."""

    def blocks(x: pc.Symbol, w: pc.Symbol) -> pc.Symbol:
        for _ in range(count // OPS_PER_BLOCK):
            h = ops.gelu(ops.layer_norm(x) @ w)
            x = x + ops.softmax(h * ops.sigmoid(x)) * ops.tanh(h) - h
        return x

    return pc.Model.trace(blocks, {"x": ("f32", ("n", 64)), "w": ("f32", (64, 64))})


def measure(prepare: Callable[[], Callable[[], object]]) -> str:
    """The user and system seconds of the work that `prepare` returns, and the peak megabytes of both."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        work = prepare()
        before = resource.getrusage(resource.RUSAGE_SELF)
        os.write(writer, f"{before.ru_utime} {before.ru_stime}".encode())
        _held = work()  # freeing the result is not part of the work
        os._exit(0)
    os.close(writer)
    _, status, usage = os.wait4(child, 0)
    if status != 0:
        sys.exit("the measurement failed")
    with open(reader) as said:
        user, system = map(float, said.read().split())
    return f"{usage.ru_utime - user:8.2f}{usage.ru_stime - system:10.2f}{usage.ru_maxrss / 1000:9.0f}"


def in_memory(count: int, work: Callable[[pc.Model], object]) -> str:
    return measure(lambda: partial(work, network(count)))


def command(*arguments: str) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.execv(PRIM, [str(PRIM), *arguments])


def report(count: int, folder: str) -> None:
    passes: dict[str, Callable[[pc.Model], object]] = {
        "decompose": pc.Model.decompose,
        "grad": pc.Model.grad,
        "decompose, then grad": lambda model: model.decompose().grad(),
        "grad, then decompose": lambda model: model.grad().decompose(),
    }
    for name, work in passes.items():
        print(f"{count:9}  {name:28}{in_memory(count, work)}", flush=True)
    in_memory(count, lambda model: model.save(f"{folder}/in.json"))
    for name in ("decompose", "grad"):
        run = partial(command, name, f"{folder}/in.json", "-o", f"{folder}/{name}.json")
        figures = measure(partial(partial, run))
        print(f"{count:9}  {f'prim {name}, with files':28}{figures}", flush=True)


if __name__ == "__main__":
    print(f"{'ops':>9}  {'':28}{'user s':>8}{'system s':>10}{'peak MB':>9}", flush=True)
    for size in sys.argv[1:] or ["100000", "1000000"]:
        with tempfile.TemporaryDirectory() as temporary:
            report(int(size), temporary)
