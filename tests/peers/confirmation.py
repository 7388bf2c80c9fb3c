"""Runs an audit, and has mpmath recompute the exact value of each failure's sample."""

import math
from unittest import mock

import mpmath as mp
import numpy as np
import textbook

import primcheck as pc
from primcheck import _audit, _core
from primcheck._subject import Subject

BITS = 700
STEP = mp.mpf(2) ** -200
LARGEST_RECORDED = 1 << 18


def same(a, b):
    return a == b or (math.isnan(a) and math.isnan(b))


def at_or_beside(function, point):
    """mpmath has no signed zero and refuses a pole, so there this is the limit from the sign's side."""
    try:
        return function(*map(mp.mpf, point))
    except (ZeroDivisionError, ValueError):
        value = function(
            *(x + math.copysign(1, x) * STEP**3 if math.isfinite(x) else mp.mpf(x) for x in point)
        )
        return value * mp.inf if abs(value) > 1 / STEP else value


def slopes(function):
    """At 0, from each side that has values. A slope that grows as the step shrinks is infinite."""
    found = []
    for step in (-STEP, STEP):
        near, nearer = ((function(2 * h) - function(h)) / h for h in (step, step / 1024))
        found += [] if mp.isnan(near) else [near * mp.inf if abs(nearer) > 2 * abs(near) > 0 else near]
    return found or [mp.nan]


def exact_elements(kernel, finding, names):
    function = textbook.element(kernel.op, kernel.attrs)
    point = [finding.sample.inputs[name] for name in names]
    if finding.pass_name == "forward":
        value = at_or_beside(function, point)
        # Only a zero has a sign to say which side of a pole is meant.
        two_sided = mp.isinf(value) and kernel.op in ("digamma", "polygamma") and point[0] < 0
        return [mp.inf, -mp.inf, mp.nan] if two_sided else [value]
    place, dy = names.index(finding.sample.output[1:]), finding.sample.inputs["dy"]
    # By IEEE 754 the root of -0 is -0, and the slope is 1 / (2 root).
    if kernel.op == "sqrt" and point[0] == 0:
        return [mp.inf * math.copysign(1, point[0]) * dy]
    found = slopes(
        lambda step: function(*(x + step * (i == place) for i, x in enumerate(map(mp.mpf, point))))
    )
    return [slope * dy for slope in found]


def exact_in_row(kernel, finding, names, calls):
    """From the whole operands of the call that the sample was taken from."""
    sample, order = finding.sample, int(finding.pass_name == "backward")
    place = names.index(sample.output[1:]) if order else 0

    def shows_sample(inputs, outputs):
        got = outputs[place]
        fits = got.ndim == len(sample.index) and np.all(np.less(sample.index, got.shape))
        return fits and same(got[sample.index], sample.got) and inputs[0].shape == finding.smallest_shape

    inputs, outputs = next(
        call[1:] for call in reversed(calls) if call[0] == order and shows_sample(*call[1:])
    )
    leading = inputs[0].shape[:-1]

    def in_row(array, row):
        return [mp.mpf(x) for x in np.atleast_1d(array[row])]

    def results(row, step=0):
        operands = [
            in_row(x, () if n in ("weight", "bias") else row) for n, x in zip(names, inputs, strict=False)
        ]
        if order:
            operands[place][sample.index[-1]] += step
        return textbook.ROWS[kernel.op](*operands)

    row = sample.index[: len(leading)]
    if order == 0:
        return [results(row)[sample.index[-1] if outputs[0].ndim > len(leading) else 0]]
    rows = [row] if place == 0 else list(np.ndindex(leading))
    total = [
        mp.fsum(mp.fdot(results(r, step), in_row(inputs[-1], r)) for r in rows) for step in (STEP, 2 * STEP)
    ]
    return [(total[1] - total[0]) / STEP]


def doubt(kernel, finding, calls):
    """Why mpmath does not confirm the failure; None if it does."""
    if finding.sample is None:
        return None if finding.symptom == "error" else "it has no sample to recompute"
    names, sample = _core.declaration(kernel.op)["inputs"], finding.sample
    try:
        with mp.workprec(BITS):
            if kernel.op in textbook.ROWS:
                exact = list(map(float, exact_in_row(kernel, finding, names, calls)))
            else:
                exact = list(map(float, exact_elements(kernel, finding, names)))
    except (ArithmeticError, ValueError, StopIteration, mp.libmp.NoConvergence) as error:
        return f"mpmath could not recompute it: {error!r}"

    def near(x, margin):
        """To one of the values or, at a kink, to the interval between them."""
        between = all(map(math.isfinite, exact)) and min(exact) <= x <= max(exact)
        return between or any(same(x, each) or abs(x - each) <= margin < math.inf for each in exact)

    if not near(sample.exact, 1e-6 * abs(sample.exact) + 1e-55):
        return f"mpmath gives {exact}"
    return f"it is within the allowance of mpmath's {exact}" if near(sample.got, sample.allowed) else None


def values(array):
    return np.from_dlpack(pc.ops.convert(_core.Buffer.copy_of(array), "f64"))


def audited_failures(kernel, quick):
    """Each failure of the kernel's audit, with mpmath's doubt of it if there is any."""
    found = []
    for dtype in _audit.DTYPES[kernel.framework]:
        calls = []

        def recorded(subject, order, buffers, run=Subject.run, calls=calls):
            outputs = run(subject, order, buffers)
            if kernel.op in textbook.ROWS and math.prod(buffers[0].shape) <= LARGEST_RECORDED:
                calls.append((order, list(map(values, buffers)), list(map(values, outputs))))
            return outputs

        with mock.patch.object(Subject, "run", recorded):
            reports = _audit.audit(kernel, [dtype], quick=quick)
        for report in reports:
            if report.results[0].inputs_checked == 0:
                raise ValueError(f"{kernel.call} could not be called:\n{report}")
            found += [(f, doubt(kernel, f, calls)) for f in report.findings if f.severity == "fail"]
    return found
