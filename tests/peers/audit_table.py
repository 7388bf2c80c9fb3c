"""Audits each framework, confirms every failure with mpmath, and rewrites the tables in docs/audit.md.

usage: audit_table.py [--quick] [FRAMEWORK...]

A failure that mpmath does not confirm is printed and left out of the table, and the exit status is then 1.
"""

import argparse
import importlib
import math
import re
import sys
import time
from pathlib import Path

from confirmation import audited_failures, same

from primcheck import _audit, _core

PAGE = Path(__file__).parents[2] / "docs" / "audit.md"
TITLES = {"torch": "PyTorch", "jax": "JAX", "paddle": "Paddle"}
# What the reproductions call. Each argument is a list of equal numbers.
PREAMBLES = {
    "torch": """import torch, torch.nn.functional as F
from torch import special, inf, nan

f32 = lambda x: torch.tensor(x, dtype=torch.float32)
bf16 = lambda x: f32(x).bfloat16()
value = lambda f, *xs: f(*xs)
pull = lambda f, *xs, dy: torch.func.vjp(f, *xs)[1](dy)""",
    "jax": """import jax, jax.numpy as jnp
from jax import lax, nn
from jax.numpy import inf, nan
from jax.scipy import special

f32 = lambda x: jnp.array(x, jnp.float32)
value = lambda f, *xs: jax.jit(f)(*xs)
pull = lambda f, *xs, dy: jax.jit(lambda xs, dy: jax.vjp(f, *xs)[1](dy))(xs, dy)""",
    "paddle": """import paddle, paddle.nn.functional as F
from math import inf, nan

f32 = lambda x: paddle.to_tensor(x, "float32", stop_gradient=False)
value = lambda f, *xs: f(*xs)
pull = lambda f, *xs, dy: paddle.grad(f(*xs), xs, dy, allow_unused=True)""",
}


def reproduction(kernel, finding, scope):
    """The shortest call of the framework alone that gives the sample's value; else the audit of that op."""
    declared, sample = _core.declaration(kernel.op), finding.sample
    names = declared["inputs"]
    direct = re.fullmatch(rf"([\w.]+)\({', '.join(names)}\)", kernel.call)
    function = direct[1] if direct else kernel.source()
    for count in (1, 64) if sample and declared["form"] == "elementwise" and not declared["dtypes"] else ():
        repeat = f" * {count}" * (count > 1)
        operands = {
            name: f"{finding.dtype}([{x:.9g}{'.' * (x == 0)}]{repeat})" for name, x in sample.inputs.items()
        }
        given = ", ".join(operands[name] for name in names)
        if finding.pass_name == "forward":
            line = f"value({function}, {given})"
        else:
            line = f"pull({function}, {given}, dy={operands['dy']})[{names.index(sample.output[1:])}]"
        result = eval(line, scope)
        if result is not None and same(float(result.tolist()[0]), sample.got):
            return line
    return f"python -m primcheck audit {kernel.framework} {kernel.op} --dtype {finding.dtype}"


def number(x):
    return "NaN" if math.isnan(x) else f"{x:.7g}"


def table_row(kernel, findings, scope):
    """The findings are one fault, in several dtypes."""
    first = findings[0]
    cells = [
        f"`{kernel.op}` {first.pass_name}, {' and '.join(finding.dtype for finding in findings)}",
        first.message.partition("\n")[0][:140],
        f"`{reproduction(kernel, first, scope)}`",
        *(map(number, (first.sample.got, first.sample.exact)) if first.sample else ("", "")),
    ]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def section(framework, kernels, quick):
    """The framework's part of the page, and how many failures mpmath did not confirm."""
    scope, rows, doubted, failing = {}, [], 0, set()
    exec(PREAMBLES[framework], scope)
    for kernel in kernels:
        faults = {}
        for finding, doubt in audited_failures(kernel, quick):
            if doubt is None:
                faults.setdefault((finding.pass_name, finding.symptom), []).append(finding)
                failing.add(kernel.op)
            else:
                print(f"NOT CONFIRMED: {framework} {kernel.call}: {doubt}\n{finding}\n", flush=True)
                doubted += 1
        rows += [table_row(kernel, findings, scope) for findings in faults.values()]
    version, dtypes = importlib.import_module(framework).__version__, " and ".join(_audit.DTYPES[framework])
    lines = [
        f"## {TITLES[framework]} {version}, {dtypes}\n",
        f"{len(failing)} of {len({kernel.op for kernel in kernels})} ops fail{' with `--quick`' * quick}.\n",
        f"```python\n{PREAMBLES[framework]}\n```\n",
        "| Op | Fault | Reproduction | Gives | Right |\n| --- | --- | --- | --- | --- |",
        *rows,
    ]
    return "\n".join(lines) + "\n", doubted


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("frameworks", nargs="*", default=list(TITLES))
    arguments = parser.parse_args()
    doubted = 0
    for framework in arguments.frameworks:
        start = time.process_time()
        text, count = section(framework, list(_audit.kernels(framework)), arguments.quick)
        parts = re.split(r"\n(?=## )", PAGE.read_text())
        PAGE.write_text(
            "\n".join(text if part.startswith(f"## {TITLES[framework]} ") else part for part in parts)
        )
        print(
            f"{framework}: {count} not confirmed; {time.process_time() - start:.0f} s of CPU time", flush=True
        )
        doubted += count
    return int(doubted > 0)


if __name__ == "__main__":
    sys.exit(main())
