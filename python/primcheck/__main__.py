"""python -m primcheck audit torch|jax|paddle"""

import argparse
import importlib
import sys
from pathlib import Path

from . import _audit, _ops_page
from ._core import Error


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m primcheck")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "generate", help="in a checkout, write docs/ops.md and the stub file of primcheck.ops"
    )
    audit = commands.add_parser("audit", help="check a framework's own kernels")
    audit.add_argument("framework", choices=list(_audit.DTYPES))
    audit.add_argument(
        "ops", nargs="*", metavar="OP", help="by default, every op that it shares with primcheck"
    )
    audit.add_argument("--dtype", action="append", help="may be repeated; by default f32, and bf16 in torch")
    audit.add_argument("--grad", type=int, default=1, help="the highest order of gradient (default: 1)")
    audit.add_argument("--quick", action="store_true", help="sweep thousands of values rather than millions")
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
    for place, kernel in enumerate(kernels, 1):
        found = _audit.audit(kernel, dtypes, arguments.grad, arguments.device, arguments.quick)
        verdict = _audit.joined(found).verdict if found else "skipped"
        print(f"{place}/{len(kernels)}  {verdict}  {kernel.call}", file=sys.stderr)
        reports += found
    if not reports:
        raise Error(f"{framework} has none of these kernels in {' or '.join(dtypes)}")
    report = _audit.joined(reports)
    for file, text in zip(files, (report.to_json(), report.to_html()), strict=True):
        file.write_text(text, encoding="utf-8")
    print(report.to_text(colour=sys.stdout.isatty()))
    print(f"{framework} {version}; the report is in {files[0]} and {files[1]}")
    return 0 if report.ok else 1


def main() -> int:
    arguments = _parser().parse_args()
    try:
        if arguments.command == "generate":
            _ops_page.generate(Path())
            return 0
        return _run_audit(arguments)
    except (Error, ImportError, OSError) as error:
        print(f"primcheck: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
