"""Runs a subject in a child process, so that a crash or a hang is a finding.

The child imports the framework and then only forks workers: a crash costs a fork rather than an import, and
no thread pool or GPU context is ever forked. Inputs lie in shared memory, between guard pages.
"""

import contextlib
import importlib
import os
import pickle
import signal
import subprocess
import sys
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from . import _core
from ._core import Buffer, Crashed, Error, Hung
from ._subject import Subject

_START = "import sys; sys.path[:] = sys.argv[4:]; from primcheck._isolation import host; host(*sys.argv[1:4])"
_SECONDS_TO_LOAD = 300.0


class _Raised(Exception):
    """The subject raised in the child. The message describes that error."""


def _pickled(subject: Subject) -> bytes:
    try:
        pickler = importlib.import_module("cloudpickle")
    except ImportError:
        pickler = pickle
    try:
        return bytes(pickler.dumps(subject))
    except Exception as error:
        raise Error(_cannot_send(subject.name, str(error))) from error


def _cannot_send(name: str, reason: str) -> str:
    return (
        f"isolate: {name} cannot be sent to a child process ({reason}); "
        "define it in a module that can be imported, or install cloudpickle"
    )


class Isolated:
    """Stands in for a subject. Use it in a `with` block, which ends the child."""

    def __init__(self, subject: Subject, timeout: float) -> None:
        self.name = subject.name
        self.strides = subject.strides
        self._framework = subject.framework
        self._payload = _pickled(subject)
        self._timeout = timeout
        self._child: subprocess.Popen[bytes] | None = None
        self._loaded = False

    def __enter__(self) -> "Isolated":
        self.memory = os.memfd_create("primcheck")
        try:
            self._load()
        except BaseException as error:
            self.__exit__()
            if isinstance(error, _Raised | Crashed | Hung):
                raise Error(_cannot_send(self.name, error.args[0])) from None
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        os.close(self.memory)

    def _load(self) -> None:
        if self._child is None:
            self._line, theirs = Pipe()
            with theirs:
                files = [theirs.fileno(), self.memory]
                command = [sys.executable, "-c", _START, *map(str, files), self._framework, *sys.path]
                self._child = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, pass_fds=files, process_group=0
                )
        self._exchange(self._payload, _SECONDS_TO_LOAD)
        self._loaded = True

    def _stop(self) -> None:
        if self._child is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
            self._line.close()
        self._child, self._loaded = None, False

    def _exchange(self, message: object, seconds: float) -> Any:
        try:
            self._line.send(message)
            answered = self._line.poll(seconds)
            reply: tuple[str, Any] = self._line.recv() if answered else ("hung", None)
        except (EOFError, OSError):
            self._stop()
            raise Crashed("the process ended", None) from None
        kind, answer = reply
        if kind == "hung":
            self._stop()
            raise Hung(f"it was stopped after {seconds:g} s (timeout=)")
        if kind == "crashed":
            self._loaded = False
            raise Crashed(*answer)
        if kind == "raised":
            raise _Raised(answer)
        return answer

    def _call(self, method: str, *arguments: object) -> Any:
        if not self._loaded:
            self._load()
        return self._exchange((method, arguments), self._timeout)

    def run(self, order: int, places: list[Any]) -> list[Any]:
        """`places` says where in the shared memory the inputs lie."""
        return list(self._call("run", order, places))

    def highest_order(self, inputs: list[Buffer]) -> int:
        try:
            return int(self._call("highest_order", inputs))
        except (Crashed, Hung):
            # Whichever pass did that, the check must meet it again.
            with contextlib.suppress(Crashed, Hung, _Raised):
                self._call("rehearse", inputs)
                return 1
            return 0

    def gpu_name(self) -> str:
        try:
            return str(self._call("gpu_name"))
        except _Raised as error:
            raise Error(str(error)) from None

    @staticmethod
    def describe(error: BaseException) -> str:
        return str(error)


def _answer(subject: Subject, memory: int, method: str, arguments: Any) -> object:
    if method != "run":
        return getattr(subject, method)(*arguments)
    order, places = arguments
    return [Buffer.copy_of(result) for result in subject.run(order, _core.placed_buffers(memory, places))]


def _serve(line: Connection, memory: int) -> None:
    subject = None
    reply: tuple[str, object]
    while True:
        message = line.recv()
        try:
            if subject is None or isinstance(message, bytes):
                subject, answer = pickle.loads(message), None
            else:
                answer = _answer(subject, memory, *message)
            reply = ("done", answer)
        except Exception as error:
            reply = ("raised", Subject.describe(error))
        sys.stdout.flush()
        line.send(reply)


def host(descriptor: str, memory: str, framework: str) -> None:
    line = Connection(int(descriptor))
    importlib.import_module(framework)
    _core.watch_guards()
    while True:
        worker = os.fork()
        if worker == 0:
            try:
                _serve(line, int(memory))
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        ending = (
            f"exit status {code}"
            if code >= 0
            else f"{signal.Signals(-code).name} ({signal.strsignal(-code)})"
        )
        try:
            line.send(("crashed", (f"the process ended with {ending}", _core.stray_access())))
        except OSError:
            return  # the checker is gone
