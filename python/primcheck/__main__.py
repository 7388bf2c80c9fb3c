"""python -m primcheck audit torch|jax|paddle"""

import argparse
import importlib
import sys
from pathlib import Path

from . import _audit, _declared
from ._core import Error


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m primcheck")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("stubs", help="print the stub file of primcheck.ops")
    audit = commands.add_parser("audit", help="check a framework's own kernels")
    audit.add_argument("framework", choices=list(_audit.DTYPES))
    audit.add_argument(
        "ops", nargs="*", metavar="OP", help="by default, every op that it shares with primcheck"
    )
    audit.add_argument("--dtype", action="append", help="may be repeated; by default f32, and bf16 in torch")
    audit.add_argument("--grad", type=int, default=1, help="the highest order of gradient (default: 1)")
    audit.add_argument("--device", default="cpu", help="cpu or cuda")
    audit.add_argument("--json", type=Path, metavar="FILE", help="by default audit-FRAMEWORK.json")
    audit.add_argument("--html", type=Path, metavar="FILE", help="by default audit-FRAMEWORK.html")
    return parser


def _run_audit(arguments: argparse.Namespace) -> int:
    framework = arguments.framework
    version = importlib.import_module(framework).__version__
    kernels = list(_audit.kernels(framework, arguments.ops))
    files = [getattr(arguments, form) or Path(f"audit-{framework}.{form}") for form in ("json", "html")]
    for file in files:
        file.touch()  # so that a bad path is refused before the long part
    dtypes = arguments.dtype or _audit.DTYPES[framework]
    reports = []
    for kernel in kernels:
        reports.append(_audit.audit(kernel, dtypes, arguments.grad, arguments.device))
        print(f"{len(reports)}/{len(kernels)}  {reports[-1].verdict}  {kernel.call}", file=sys.stderr)
    report = _audit.joined(reports)
    for file, text in zip(files, (report.to_json(), report.to_html()), strict=True):
        file.write_text(text, encoding="utf-8")
    print(report.to_text(colour=sys.stdout.isatty()))
    print(f"{framework} {version}; the report is in {files[0]} and {files[1]}")
    return 0 if report.ok else 1


def main() -> int:
    arguments = _parser().parse_args()
    if arguments.command == "stubs":
        print(_declared.stubs(), end="")
        return 0
    try:
        return _run_audit(arguments)
    except (Error, ImportError, OSError) as error:
        print(f"primcheck: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
