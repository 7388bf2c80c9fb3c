"""Gives each peer a process, and has them take turns."""

import importlib
import math
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

Work = Callable[[], object]

# Without these, page faults make a peer look several times slower on large outputs.
TUNABLES = (
    "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:"
    "glibc.malloc.trim_threshold=4000000000:glibc.malloc.arena_max=1"
)
ROUNDS = 5
TURN_SECONDS = 0.012


def _turn(work: Work) -> float:
    """The median time of a call, over batches that fill a turn."""
    start = time.perf_counter()
    work()
    batch = max(1, min(200, int(3e-4 / (time.perf_counter() - start))))
    times: list[float] = []
    while len(times) < 2 or sum(times) * batch < TURN_SECONDS:
        start = time.perf_counter()
        for _ in range(batch):
            work()
        times.append((time.perf_counter() - start) / batch)
    return statistics.median(times)


def _serve(peer: str, pipe: Connection) -> None:
    module = importlib.import_module(f"{__package__}.{peer}")
    work: Work | None = None
    while True:
        request, argument = pipe.recv()
        if request == "prepare":
            work = None  # its memory goes first
            work = module.prepare(argument)
            for _ in range(2 if work else 0):
                assert work is not None
                work()
            pipe.send(work is not None)
        elif request == "time":
            assert work is not None
            pipe.send(_turn(work))
        else:
            pipe.send(getattr(module, request)(argument))


class Peer:
    """It is stopped between requests, since an idle thread pool spins."""

    def __init__(self, module: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._module = module
        self._pipe, far = context.Pipe()
        self._process = context.Process(target=_serve, args=(module, far))
        self._process.start()
        far.close()
        self.version: str = self.ask("version")

    def ask(self, request: str, argument: object = None) -> Any:
        assert self._process.pid is not None
        os.kill(self._process.pid, signal.SIGCONT)
        self._pipe.send((request, argument))
        try:
            answer = self._pipe.recv()
        except EOFError:
            raise SystemExit(f"{self._module} failed on {argument or request}") from None
        os.kill(self._process.pid, signal.SIGSTOP)
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.join()


@contextmanager
def started(modules: dict[str, str]) -> Iterator[dict[str, Peer]]:
    os.environ["GLIBC_TUNABLES"] = TUNABLES
    peers: dict[str, Peer] = {}
    try:
        for name, module in modules.items():
            peers[name] = Peer(module)
        yield peers
    finally:
        for peer in peers.values():
            peer.close()


def time_case(peers: dict[str, Peer], case: object) -> dict[str, float]:
    """Seconds a call, for each peer that has the case."""
    able = [name for name, peer in peers.items() if peer.ask("prepare", case)]
    rounds = [[peers[name].ask("time") for name in able] for _ in range(ROUNDS)]
    return {
        name: statistics.median(turns) for name, turns in zip(able, zip(*rounds, strict=True), strict=True)
    }


def geometric_mean(ratios: Iterable[float]) -> float:
    return math.exp(statistics.mean(map(math.log, ratios)))


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(cells: Sequence[str]) -> None:
    print()
    print_row(cells)
    print_row(["---"] * len(cells))


def format_time(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}" if seconds * scale < 999.5 else f"1000 {unit}"
