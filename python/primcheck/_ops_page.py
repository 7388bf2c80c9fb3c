"""The op reference, docs/ops.md, made from the declarations and from the rules' exact values."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import _core, _declared

_HEAD = """\
# Op reference

`python -m primcheck generate` makes this page from the declarations. It has {composites} composites and
{primitives} primitives, with the signatures of [`pc.ops` and `<prim/eager.h>`](eager.md). `prim show OP` prints an op's
rule, and `--grad 1` its gradient.

| Heading | Meaning |
| --- | --- |
| Forms | *Fused*: it has a kernel of its own. *In place*: `NAME_` writes the result over the first input |
| Accuracy | Every form is held to the [bound derived from the rule](verdicts.md). *N ULP* is the further promise of a one-input kernel in f32 and f64: N plus the condition number, and 1 in f16 and bf16. *Exact inputs*: no error may be put down to a rounded input. *Floor*: a small absolute error in another's kernel is a warning, not a failure |
| Tables | The rule's exact values and slopes, with the default attributes and the other inputs at 1 |
| Kinks | Where the value or the slope jumps: below, **at** and above the place. At most the {kinks} nearest 0 are shown |
"""  # noqa: E501

_MOST_KINKS = 4
_ROWS = [(1.0, 1.0), (-math.inf, 1.0), (-math.inf, -math.inf), (math.inf, 1.0), (math.nan, 1.0)]

Point = tuple[float, float, float | None]


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.6g}"


def _text(prose: str) -> str:
    """Markdown would take the stars and brackets of a formula for its own. Code spans stay as they are."""
    parts = prose.split("`")
    parts[::2] = [re.sub(r"([*<\[\\]|(?<!\w)_|_(?!\w))", r"\\\1", part) for part in parts[::2]]
    return "`".join(parts)


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _kink(name: str, below: Point, at: Point, above: Point) -> str:
    def side(value: float | None) -> str:
        # The sides are taken a few roundings away from the place.
        if value is None or not math.isfinite(value):
            return _number(value)
        return _number(math.copysign(math.inf, value) if abs(value) > 1e6 else round(value, 6) + 0.0)

    def jump(what: str, *three: float | None) -> str:
        left, middle, right = map(side, three)
        return "" if left == middle == right else f"{what} {left}, **{middle}**, {right}"

    jumps = [jump("value", below[1], at[1], above[1]), jump("slope", below[2], at[2], above[2])]
    return f"{name} = {_number(at[0])}: {' and '.join(filter(None, jumps))}" if any(jumps) else ""


def _elementwise_behaviour(op: "_core.Declaration") -> Iterator[str]:
    kinks = []
    for place, name in enumerate(op["inputs"]):
        if name in op["dtypes"]:
            continue
        specials, found = _core.profile(op["name"], place)
        xs, values, slopes = zip(*specials, strict=True)
        rows = [[name, *map(_number, xs)], ["value", *map(_number, values)]]
        yield _table(rows if slopes[0] is None else [*rows, ["slope", *map(_number, slopes)]])
        nearest = sorted(found, key=lambda kink: abs(kink[1][0]))[:_MOST_KINKS]
        kinks += [_kink(name, *kink) for kink in sorted(nearest, key=lambda kink: kink[1][0])]
    if any(kinks):
        yield f"Kinks: {'; '.join(filter(None, kinks))}."


def _row_behaviour(op: "_core.Declaration") -> Iterator[str]:
    def listed(values: Sequence[float] | None) -> str:
        return ", ".join(map(_number, values or ()))

    results = [listed(_core.result_on_row(op["name"], row)) for row in _ROWS]
    # An op that only moves its elements has nothing to show.
    moves = all(
        "," in y and set(y.split(", ")) <= {*map(_number, x), "0"}
        for x, y in zip(_ROWS, results, strict=True)
    )
    if all(results) and not moves:
        yield _table([[op["inputs"][0], *map(listed, _ROWS)], [(op["results"] or ["result"])[0], *results]])


def _facts(op: "_core.Declaration") -> Iterator[str]:
    def coded(names: Sequence[str]) -> str:
        return ", ".join(f"`{name}`" for name in names)

    if op["aliases"]:
        yield f"Aliases: {coded(op['aliases'])}"
    inputs = [f"`{name}` is {dtype}" for name, dtype in op["dtypes"].items()]
    if inputs := inputs + [f"`{name}` repeats" for name in op["repeated"]]:
        yield f"Inputs: {'; '.join(inputs)}"
    attributes = [f"`{name}` is one of {coded(words)}" for name, words in op["choices"].items()]
    attributes += [f"`{k}` is also {coded(names)}" for k, names in op["attribute_aliases"].items() if names]
    attributes += [f"`{k}`'s default depends on the dtype" for k, v in op["attributes"].items() if v is None]
    if attributes:
        yield f"Attributes: {'; '.join(attributes)}"
    if op["results"] or _core.gives_list(op["name"]):
        yield f"Results: {coded(op['results']) or 'as many as the call makes'}"
    forms = ["primitive" if op["primitive"] else "composite", op["form"]]
    yield "Forms: " + ", ".join(forms + ["fused"] * op["fused"] + ["in place"] * op["in_place"])
    promised = op["fused"] and op["form"] == "elementwise" and len(op["inputs"]) == 1
    accuracy = [f"{op['ulps']:g} ULP" if promised else "the derived bound"]
    yield "Accuracy: " + ", ".join(accuracy + ["exact inputs"] * op["exact_inputs"] + ["floor"] * op["floor"])


def _entry(op: "_core.Declaration") -> str:
    parameters = ", ".join(_declared.Function(op, False).parameters("inf"))
    parts = [f"## {op['name']}", f"`{op['name']}({parameters})`: {_text(op['summary'])}.", _text(op["notes"])]
    parts.append("\n".join(f"- {fact}" for fact in _facts(op)))
    parts += _elementwise_behaviour(op) if op["form"] == "elementwise" else _row_behaviour(op)
    return "\n\n".join(filter(None, parts)) + "\n"


def page() -> str:
    ops = sorted(_core.signatures(), key=lambda op: op["name"])
    primitives = sum(op["primitive"] for op in ops)
    head = _HEAD.format(composites=len(ops) - primitives, primitives=primitives, kinks=_MOST_KINKS)
    index = ", ".join(f"[{op['name']}](#{op['name']})" for op in ops)
    return "\n".join([head, index + "\n", *map(_entry, ops)])


def generated(root: Path) -> dict[Path, str]:
    """The text of each file of a checkout that is made from the declarations."""
    return {root / "docs/ops.md": page(), root / "python/primcheck/ops.pyi": _declared.stubs()}


def generate(root: Path) -> None:
    if not (root / "python/primcheck/ops.py").exists():
        raise _core.Error(f"generate: {root.resolve()} is not the top of a primcheck checkout")
    for path, text in generated(root).items():
        path.write_text(text, encoding="utf-8")
