"""Whole models: control flow, the program format, and the commands that take a model."""

import io
import json
import os
import resource
import shutil
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest

import primcheck as pc
from primcheck import ops

PRIM = Path(os.environ.get("PRIM", Path(pc.__file__).parents[2] / "bin/prim"))
STORED = Path(__file__).with_name("version1")
X = np.array([[1, -2, 3], [0.5, 0, -1]], np.float32)
W = np.arange(9, dtype=np.float32).reshape(3, 3) / 8 - 0.5


def network(x, w):
    h = ops.gelu(x @ w)
    h = pc.cond(ops.sum(x) > 0, lambda: ops.softplus(h), lambda: h * x)
    _, h = pc.while_loop(lambda i, h: i < 3, lambda i, h: (i + 1, ops.sigmoid(h @ w) + x), (0, h))
    return {"y": h, "flat": ops.flatten(ops.sort(h)[0])}


def by_numpy(x, w):
    from math import erf

    h = x @ w
    h = h * (1 + np.vectorize(erf, [float])(h / np.sqrt(2))) / 2
    h = np.log1p(np.exp(h)) if x.sum() > 0 else h * x
    for _ in range(3):
        h = 1 / (1 + np.exp(-h @ w)) + x
    return h, np.sort(h).ravel()


def assert_right(outputs, x, w=W):
    for found, expected in zip(outputs, by_numpy(x, w), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


def traced(w=W):
    return pc.Model.trace(network, {"x": (w.dtype, ("n", 3))}, {"w": w})


@pytest.fixture
def prim(tmp_path):
    """Runs the command beside m.json and x.npy."""
    traced().save(tmp_path / "m.json")
    np.save(tmp_path / "x.npy", X)

    def run(*arguments, status=0, **options):
        done = subprocess.run([PRIM, *arguments], cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("via", ["fused", "decomposed", "compiled"])
def test_a_model_runs_at_any_batch_size_on_both_sides_of_its_branch(via):
    for model in (traced(), traced().decompose("core")):
        for x in (X, -X, np.tile(X, (3, 1)), X[:0]):
            assert_right(model.run(x=x, via=via), x)


def test_control_flow_works_in_compiled_functions_and_on_plain_arrays():
    assert_right(pc.compile(network)(X, W).values(), X)
    assert pc.while_loop(lambda n: n < 10, lambda n: n * 2, [1]) == (16,)
    with pytest.raises(pc.Error, match="if: one branch gives"):
        pc.compile(lambda x: pc.cond(ops.sum(x) > 0, lambda: x, lambda: ops.sum(x)))(X)


def test_gradients_match_finite_differences():
    w = W.astype(float)
    gradient = traced(w).grad(["x", "w"])
    assert gradient.functions["main"].outputs == ["x_grad", "w_grad"]
    for x in (X.astype(float), -X.astype(float)):
        dy, dflat = np.cos(x), np.arange(6.0)
        dx, dw = gradient.run(x=x, grad_y=dy, grad_flat=dflat)
        steps = [by_numpy(x + t * np.sin(x + 1), w + t * np.cos(w)) for t in (1e-6, -1e-6)]
        above, below = (np.sum(y * dy) + flat @ dflat for y, flat in steps)
        assert np.sum(dx * np.sin(x + 1)) + np.sum(dw * np.cos(w)) == pytest.approx(
            (above - below) / 2e-6, 1e-6
        )


def test_grad_writes_the_same_files_whether_or_not_decompose_ran_first(prim, tmp_path):
    prim("decompose", "m.json", "-o", "low.json", "--target", "core", "--keep", "gelu")
    kept = pc.load(tmp_path / "low.json").ops()
    assert "gelu" in kept
    assert "sigmoid" not in kept
    for source in ("m", "low"):
        (tmp_path / source).mkdir()
        assert "-> (x_grad: f32[n, 3], w_grad" in prim(
            "grad", f"{source}.json", "--wrt", "*", "-o", f"{source}/g.json"
        )
    assert files_in(tmp_path / "m") == files_in(tmp_path / "low")


def test_a_saved_program_reads_back_to_the_same_bytes(tmp_path):
    def edges(x):
        return ops.clamp(ops.log10(x) * -0.0 + 5e-324, max=1e300), ops.nan_to_num(x + float("nan"))

    for k, model in enumerate([traced(), pc.Model.trace(edges, {"x": ("f64", ("n",))})]):
        first, second = (tmp_path / f"{k}{name}" for name in "ab")
        first.mkdir()
        second.mkdir()
        model.decompose().save(first / "m.json")
        pc.load(first / "m.json").save(second / "m.json")
        assert files_in(first) == files_in(second)
    assert '"ln10":' in (first / "m.json").read_text()


def test_the_stored_version_1_program_still_runs_and_differentiates():
    model = pc.load(STORED / "model.json")
    for via in ("fused", "decomposed"):
        for x in (X, -X):
            assert_right(model.run(x=x, via=via), x)
    given = {"x": X, "grad_y": X, "grad_flat": X.ravel()}
    np.testing.assert_array_equal(model.grad().run(given), traced().grad().run(given))


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    def block(page, language):
        text = (Path(__file__).parents[2] / "docs" / page).read_text()
        return text.partition(f"```{language}\n")[2].partition("```")[0]

    monkeypatch.chdir(tmp_path)
    exec(block("programs.md", "python"), names := {})
    assert names["dw"].shape == (3, 3)
    shutil.copy(STORED / "model.safetensors", tmp_path)
    (tmp_path / "model.json").write_text(block("program-format.md", "json"))
    np.testing.assert_allclose(pc.load("model.json").run(x=X)[0], (X @ W).ravel())


def test_clip_extra_drops_what_leaves_the_maths_alone(tmp_path):
    traced().save(tmp_path / "clipped.json")
    traced().save(tmp_path / "whole.json", clip_extra=False)
    assert '"stable"' not in (tmp_path / "clipped.json").read_text()
    assert '"stable"' in (tmp_path / "whole.json").read_text()


def test_functions_share_a_parameter_file_or_have_one_each(tmp_path):
    functions = {"encode": lambda x, w: x @ w, "decode": lambda x, w, b: x @ w + b}
    model = pc.Model.trace(functions, {"x": X}, {"w": W, "b": X[0]})
    for combine, names in ((False, {"m.0.safetensors", "m.1.safetensors"}), (True, {"m.safetensors"})):
        model.save(tmp_path / "m.json", combine_params=combine)
        files = files_in(tmp_path)
        assert set(files) == names | {"m.json"}
        assert sum(data.count(W.tobytes()) for data in files.values()) == len(names)
        for entry in json.loads(files["m.json"])["parameter_files"]:
            assert entry["crc32"] == zlib.crc32(files[entry["name"]])
        np.testing.assert_allclose(pc.load(tmp_path / "m.json").run(x=X, function="decode")[0], X @ W + X[0])
    with pytest.raises(pc.Error, match="choose one of: encode, decode"):
        model.run(x=X)


def test_a_save_that_runs_out_of_room_leaves_the_earlier_files(prim, tmp_path):
    large = pc.Model.trace(lambda x, w: x + w, {"x": ("f32", (1,))}, {"w": np.ones(20_000, np.float32)})
    large.save(tmp_path / "large.json")
    before = files_in(tmp_path)
    for room in (0, 100, 50_000):

        def limit(room=room):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

        assert "cannot write" in prim("decompose", "large.json", "-o", "m.json", status=2, preexec_fn=limit)
        assert files_in(tmp_path) == before


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_save_that_dies_at_any_rename_leaves_files_that_belong_together(prim, tmp_path):
    (tmp_path / "die.c").write_text(
        """#include <fcntl.h>
        #include <stdio.h>
        #include <stdlib.h>
        int rename(const char* from, const char* to) {
          static int count;
          if (count++ == atoi(getenv("RENAMES"))) _Exit(9);
          return renameat(AT_FDCWD, from, AT_FDCWD, to);
        }"""
    )
    subprocess.run(["cc", "-shared", "-fPIC", "die.c", "-o", "die.so"], cwd=tmp_path, check=True)
    traced(W * 2).save(tmp_path / "new.json")
    for renames, status, w in ((0, 9, W), (1, 9, W * 2), (2, 9, W * 2), (3, 0, W * 2)):
        traced().save(tmp_path / "m.json")
        environment = os.environ | {"LD_PRELOAD": str(tmp_path / "die.so"), "RENAMES": str(renames)}
        prim("decompose", "new.json", "-o", "m.json", status=status, env=environment)
        assert_right(pc.load(tmp_path / "m.json").run(x=X), X, w)


def test_a_save_spares_another_programs_safetensors(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"\2\0\0\0\0\0\0\0{}")
    with pytest.raises(pc.Error, match="would overwrite"):
        traced().save(tmp_path / "model.json")


def test_run_writes_each_output_and_reports_memory_and_time(prim, tmp_path):
    said = prim("run", "m.json", "--input", "x=x.npy", "-o", "out/new", "--memory", "--repeat", "3")
    assert_right([np.load(tmp_path / f"out/new/{k}.npy") for k in range(2)], X)
    assert "before the in-place pass" in said
    assert "3 more: median" in said
    np.save(tmp_path / "w.npy", -W)
    prim("run", "m.json", "--input", "x=x.npy", "--input", "w=w.npy", "-o", "out")
    assert_right([np.load(tmp_path / f"out/{k}.npy") for k in range(2)], X, -W)


def test_a_chain_in_a_branch_peaks_at_two_buffers():
    def chain(x):
        for _ in range(100):
            x = ops.sin(x)
        return x

    x = np.ones(1000, np.float32)
    model = pc.Model.trace(lambda c, x: pc.cond(c, chain, ops.neg, x), {"c": ("bool", ()), "x": x})
    before, after = model.peak_memory(c=np.array(True), x=x)
    assert before > after == 2 * x.nbytes + 1


def test_a_shape_fixes_the_symbols_in_regions_too(prim, tmp_path):
    assert "--shape x=" in prim("decompose", "m.json", "-o", "o.json", "--memory", status=2)
    assert "flat: f32[6]" in prim("decompose", "m.json", "-o", "o.json", "--memory", "--shape", "x=2x3")
    assert_right(pc.load(tmp_path / "o.json").run(x=X), X)
    assert "must have shape [2, 3]" in prim(
        "decompose", "m.json", "-o", "o.json", "--shape", "x=2x4", status=2
    )


def test_a_dry_run_says_what_a_target_lacks_and_writes_nothing(prim, tmp_path):
    (tmp_path / "small.txt").write_text("from core\nlacks gather\n")
    assert "gather: needed by" in prim(
        "decompose", "m.json", "-o", "o.json", "--target", "small.txt", "--dry-run", status=1
    )
    assert not (tmp_path / "o.json").exists()
    assert traced().dry_run("core").ok


def test_check_passes_a_sound_model_and_finds_a_lowering_that_was_tampered_with(prim, tmp_path):
    assert " 0 failed, 0 skipped" in prim("check", "m.json")
    prim("decompose", "m.json", "-o", "low.json")
    low = tmp_path / "low.json"
    low.write_text(low.read_text().replace('"op":"erfc"', '"op":"erf"'))
    assert "first at nodes[1], gelu(f32[n, 3]" in prim("check", "low.json", "--input", "x=x.npy", status=1)
    failed = [(each.op, each.subject) for each in pc.load(low).check().results if each.verdict == "fail"]
    assert failed == [("gelu", "decomposed")]


@pytest.mark.parametrize("dtype", ["<f2", ">f4", ">f8", "i1", "u1", ">i4", "<i8", "?", "V2"])
def test_npy_files_of_either_order_come_back_equal(prim, tmp_path, dtype):
    if dtype == "V2":
        array, name = np.arange(24, dtype=np.uint16).view(dtype), "bf16"
    else:
        array, name = (np.arange(24) % 7).astype(dtype), np.dtype(dtype).name
    for shaped in (np.asfortranarray(array.reshape(2, 3, 4)), array[5:6].reshape(()), array[:0]):
        pc.Model.trace(lambda x: x, {"x": (name, shaped.shape)}).save(tmp_path / "same.json")
        np.save(tmp_path / "in.npy", shaped)
        prim("run", "same.json", "--input", "x=in.npy", "-o", "out")
        assert np.load(tmp_path / "out/0.npy").tolist() == shaped.tolist()


def npy_bytes(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy_bytes(X)[:-1], "23 bytes of data"),
        (npy_bytes(X)[:40], "cut short"),
        (npy_bytes(X).replace(b"(2, 3)", b"(2,-3)"), "cannot be -3"),
        (b"x" * 99, "not a .npy file"),
        (npy_bytes(X.astype(complex)), "'<c16'"),
        (npy_bytes(X.astype(float)), "x is f64, but the model takes f32[n, 3]"),
        (npy_bytes(X.T), "must have shape [3, 3]"),
    ],
    ids=range(7),
)
def test_a_bad_input_is_refused_before_anything_is_written(prim, tmp_path, data, cause):
    (tmp_path / "x.npy").write_bytes(data)
    assert cause in prim("run", "m.json", "--input", "x=x.npy", "-o", "out", status=2)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run m.json -o out", "the input 'x', of type f32[n, 3], is missing"),
        ("run m.json --input xx=x.npy -o out", "did you mean 'x'"),
        ("run m.json --via exact -o out", "unknown --via"),
        ("run none.json -o out", "none.json: it cannot be read"),
        ("grad m.json -o g.json --wrt z", "'z'"),
        ("decompose m.json -o out.txt", "must end in .json"),
        ("decompose m.json -o o.json --keep gleu", "did you mean"),
        ("check m.json --json m.json", "would overwrite"),
        ("check m.json --kernel k.c", "check MODEL takes"),
    ],
)
def test_a_bad_request_is_refused(prim, arguments, cause):
    assert cause in prim(*arguments.split(), status=2)


def nested(depth):
    graph = '{"inputs":[],"nodes":[],"outputs":[]}'
    for _ in range(depth):
        graph = f'{{"inputs":[],"nodes":[{{"op":"if","regions":[{graph}]}}],"outputs":[]}}'
    return graph


BLOWN_UP = "*".join(f"floor_div(a{i}+b{i}+c{i},1)" for i in range(40))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version":1', '"version":2', "use a newer one"),
        ('"version":1', '"version":"1"', "version must be a whole number"),
        ('"version":1', '"version":1,"version":1', "twice"),
        ('"in":[0,1]', '"in":[0,2]', r"nodes\[0\].in\[1\] is the value 2.*no cycle"),
        ('"out":[2]', '"out":[0]', "a second time"),
        ('"op":"gelu"', '"op":"gleu"', "unknown op 'gleu'"),
        ('"op":"gelu"', '"op":"gelu","fast":true', "unknown key 'fast'"),
        ('"approximate":"none"', '"approximation":"none"', "unknown gelu attribute"),
        ('"approximate":"none"', '"approximate":3', "must be text"),
        ('"types":["f32[n,3]"]', '"types":["f64[n,3]"]', "but the op gives f32"),
        ('"f32[n,3]"', f'"f32[{BLOWN_UP},3]"', "too complicated"),
        ('"f32[3,3]"', '"f32[3,99999999999,99999999999]"', "64 bits"),
        ('"regions":[', f'"regions":[{nested(70)},', "nested more than 64"),
        ('"metadata":{}', '"metadata":' + "[" * 100_000, "nested more than 512"),
        ('"name":"w"', '"name":"v"', "no parameter file has the parameter 'v'"),
        ('"m.safetensors"', '"../m.safetensors"', "does not lie in its folder"),
        ('"m.safetensors"', '"/m.safetensors"', "does not lie in its folder"),
    ],
    ids=range(17),
)
def test_a_damaged_program_is_refused_with_the_cause(tmp_path, old, new, cause):
    traced().save(path := tmp_path / "m.json")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(pc.Error, match=cause):
        pc.load(path)


def test_a_parameter_file_that_does_not_match_is_refused(tmp_path):
    (tmp_path / "in").mkdir()
    traced().save(path := tmp_path / "in/m.json")
    parameters = path.with_suffix(".safetensors")
    whole = parameters.read_bytes()
    for w, cause in ((W * 2, "checksum"), (W.astype(float), r"'w' is f64\[3, 3\]")):
        traced(w).save(tmp_path / "other.json")
        shutil.copy(tmp_path / "other.safetensors", parameters)
        with pytest.raises(pc.Error, match=cause):
            pc.load(path)
    for length in range(len(whole)):
        parameters.write_bytes(whole[:length])
        with pytest.raises(pc.Error, match="cut short"):
            pc.load(path)
    parameters.unlink()
    parameters.symlink_to(tmp_path / "other.safetensors")
    with pytest.raises(pc.Error, match="does not lie in its folder"):
        pc.load(path)


def test_a_program_with_a_byte_order_mark_and_crlf_reads_like_a_clean_one(tmp_path):
    traced().save(path := tmp_path / "M.JSON")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert_right(pc.load(path).run(x=X), X)


def test_random_damage_is_refused_or_harmless(tmp_path):
    traced().decompose().save(path := tmp_path / "m.json")
    text, random = path.read_text(), np.random.default_rng(0)
    digits = [place for place, letter in enumerate(text) if letter.isdigit()]
    refused = 0
    for place in random.choice(digits, 300):
        path.write_text(text[:place] + random.choice(["0", "7", "-1", "99", "[]", ""]) + text[place + 1 :])
        try:
            pc.load(path).grad().decompose()
        except pc.Error:
            refused += 1
    assert refused > 200


def test_a_save_spares_the_parameters_of_a_renamed_program(tmp_path):
    traced().save(tmp_path / "model.json")
    (tmp_path / "model.json").rename(tmp_path / "earlier.json")
    before = files_in(tmp_path)
    with pytest.raises(pc.Error, match=r"holds the parameters of 'earlier\.json'"):
        traced(2 * W).save(tmp_path / "model.json")
    assert files_in(tmp_path) == before
    (tmp_path / "earlier.json").unlink()
    traced(2 * W).save(tmp_path / "model.json")


def test_a_save_over_other_json_spares_the_safetensors_beside_it(tmp_path):
    foreign = (2).to_bytes(8, "little") + b"{}"
    (tmp_path / "model.safetensors").write_bytes(foreign)
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(pc.Error, match="did not write"):
        traced().save(tmp_path / "model.json")
    assert (tmp_path / "model.safetensors").read_bytes() == foreign


def test_a_residual_that_only_ends_a_loop_puts_no_nan_in_its_gradient():
    def settle(x):
        def turn(now, coming, _):
            return coming, x * x, ops.sqrt(ops.sum((coming - now) * (coming - now)))

        return pc.while_loop(lambda now, coming, residual: residual > 0, turn, (x, x * 2, ops.sum(x)))[0]

    x = np.array([3, 5], "f")
    gradient = pc.Model.trace(settle, {"x": ("f32", (2,))}).grad()
    np.testing.assert_array_equal(gradient.run(x=x, grad_y=np.ones_like(x))[0], 2 * x)
