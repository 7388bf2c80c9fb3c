"""Small models: dynamic shapes, control flow, functions, unknown ops, external data and bad files."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_support import RefusedError, assert_close, forgetful, op_types, prim, run, runtime

import primcheck as pc


def parsed(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, "my" : 1]>\n{text}')


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


@pytest.fixture
def saved(tmp_path):
    def save(model, opset=18):
        model = parsed(model, opset) if isinstance(model, str) else model
        (tmp_path / "model.onnx").write_bytes(
            model if isinstance(model, bytes) else model.SerializeToString()
        )
        return tmp_path / "model.onnx"

    return save


def decomposed(file, *options):
    prim("decompose", file, "-o", file.with_name("lowered.onnx"), *options)
    onnx.checker.check_model(file.with_name("lowered.onnx"), full_check=True)
    return file.with_name("lowered.onnx")


def assert_all_agree(file, feeds):
    """One decomposition serves every feed: in ONNX Runtime, and in `prim` from its program or its nodes."""
    lowered = decomposed(file)
    for inputs in feeds:
        expected = runtime(file, inputs)
        assert_close(runtime(lowered, inputs), expected, atol=1e-5)
        for source in file, lowered, forgetful(lowered):
            assert_close(run(source, inputs, file.parent), expected, atol=1e-5)


DYNAMIC = {
    "reshape": """s = Shape(x) n = Gather(s, zero) half = Div(s, two) k = Gather(half, one)
        to = Concat<axis=0>(n, k, minus) y = Reshape(x, to)""",
    "slices": """a = Slice(x, one, far, one) b = Slice(x, zero, minus, one) c = Sub(a, b)
        d = Slice(c, minus, near, one, minus) y = Slice(d, zero, far, one, two)""",
    "last_of_a_table": """s = Shape<start=1>(x) from = Neg(s) t = Slice(table, from, far) y = Mul(x, t)""",
    "expand": """s = Shape(x) is_open = Equal(s, minus) to = Where(is_open, one, s)
        m = ReduceMax(x, one) y = Expand(m, to)""",
    "range": """s = Shape<start=1>(x) n = Squeeze(s) o = Squeeze(zero) t = Squeeze(two) r = Range(o, n, t)
        y = Gather<axis=1>(x, r)""",
    "pad_and_tile": """s = Shape(x) pads = Concat<axis=0>(zero, one, s) p = Pad<mode="edge">(x, pads)
        y = Tile(p, s)""",
    "size_as_a_number": """s = Size(x) f = Cast<to=1>(s) r = Sqrt(f) y = Div(x, r)""",
    "split": """a, y = Split<axis=1, num_outputs=2>(x)""",
    "sequence": """q = SequenceConstruct(x, x) r = SequenceInsert(q, x) y = ConcatFromSequence<axis=1>(r)""",
}


@pytest.mark.parametrize("name", DYNAMIC)
def test_dynamic_dimensions_stay_symbolic(saved, name):
    rank = "?, ?, ?" if name == "reshape" else "?, ?"
    file = saved(f"""g (float[n, m] x) => (float[{rank}] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] minus = {{-1}},
         int64[1] far = {{9223372036854775807}}, int64[1] near = {{-9223372036854775807}},
         float[8] table = {{1, 2, 3, 4, 5, 6, 7, 8}}> {{ {DYNAMIC[name]} }}""")
    assert_all_agree(file, [{"x": normal(3, 4)}, {"x": normal(1, 8)}])


def test_dimensions_keep_their_names_and_those_that_meet_are_checked(saved, tmp_path):
    model = parsed("g (float[n] a, float[m] b) => (float[n] y) { y = Add(a, b) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "past + new"
    file = saved(model)
    assert_all_agree(file, [{"a": normal(3), "b": normal(3)}, {"a": normal(3), "b": normal(1)}])
    lowered = tmp_path / "lowered.onnx"
    assert onnx.load(lowered).graph.input == model.graph.input
    with pytest.raises(RefusedError):
        run(lowered, {"a": normal(3), "b": normal(4)}, tmp_path)


def test_a_convolutional_network_takes_images_of_any_size(saved):
    layers = " ".join(
        f"""c{k} = Conv<auto_pad="SAME_UPPER", strides=[2, 2]>(x{k}, w)
        p{k} = MaxPool<kernel_shape=[3, 3], pads=[1, 1, 1, 1], strides=[2, 2]>(x{k})
        x{k + 1} = Add(c{k}, p{k})"""
        for k in range(5)
    )
    model = parsed(f"""g (float[1, 2, h, w] x0) => (float[1, 2, ?, ?] y) <float[4] twice = {{1, 1, 2, 2}}> {{
        {layers} y = Resize<mode="linear">(x5, "", twice) }}""")
    model.graph.initializer.append(numpy_helper.from_array(normal(2, 2, 3, 3) / 4, "w"))
    assert_all_agree(saved(model), [{"x0": normal(1, 2, 64, 37)}, {"x0": normal(1, 2, 45, 100)}])


def test_a_shape_that_cannot_stay_symbolic_is_asked_for(saved):
    file = saved("g (float[n, 1, 3] x) => (float[?, ?] y) { y = Squeeze(x) }")
    with pytest.raises(RefusedError, match=r"Squeeze.*pass --shape x=2x1x3"):
        decomposed(file)
    assert runtime(decomposed(file, "--shape", "x=5x1x3"), {"x": normal(5, 1, 3)})[0].shape == (5, 3)


def test_run_specialises_on_an_input_that_carries_a_shape(saved, tmp_path):
    file = saved("g (float[6] x, int64[2] to) => (float[?, ?] y) { y = Reshape(x, to) }")
    assert run(file, {"x": normal(6), "to": np.array([-1, 2])}, tmp_path)[0].shape == (3, 2)
    with pytest.raises(RefusedError, match="depends on the values of the input 'to'"):
        decomposed(file)


BRANCH_IN_A_LOOP = """g (float[n, 2] x, int64 steps) => (float[n, 2] y)
    <float[2] w = {0.5, -0.7}, float limit = {9}> {
    y = Loop (steps, "", x) <body = b (int64 i, bool c, float[n, 2] h) => (bool more, float[n, 2] next) {
        total = ReduceSum<keepdims=0>(h)
        zero = Constant<value_float=0.0>()
        positive = Greater(total, zero)
        next = If (positive) <
            then_branch = t () => (float[n, 2] a) { p = Mul(h, w) a = Tanh(p) },
            else_branch = e () => (float[n, 2] b) { s = Softplus(h) b = Add(s, x) }>
        more = Less(total, limit)
    }>
}"""


def test_a_branch_in_a_loop_stays_one_and_has_its_gradient(saved, tmp_path):
    file = saved(BRANCH_IN_A_LOOP)
    feeds = [
        {"x": x, "steps": np.array(k)} for x, k in [(normal(3, 2), 0), (normal(3, 2), 4), (-normal(5, 2), 3)]
    ]
    assert_all_agree(file, feeds)
    assert {"If", "Loop"} <= op_types(tmp_path / "lowered.onnx")

    prim("grad", tmp_path / "lowered.onnx", "-o", tmp_path / "grad.onnx", "--wrt", "x")
    onnx.checker.check_model(tmp_path / "grad.onnx", full_check=True)
    x, steps, direction, cotangent = (
        feeds[1]["x"],
        feeds[1]["steps"],
        normal(2, 3).T[::-1],
        normal(6).reshape(3, 2),
    )
    above, below = (runtime(file, {"x": x + step * direction, "steps": steps})[0] for step in (0.01, -0.01))
    inputs = {"x": x, "steps": steps, "grad_y": cotangent}
    for (gradient,) in runtime(tmp_path / "grad.onnx", inputs), run(tmp_path / "grad.onnx", inputs, tmp_path):
        assert np.sum(gradient * direction) == pytest.approx(
            np.sum((above - below) * cotangent) / 0.02, rel=2e-3
        )


def test_scans_and_loops_collect_a_dynamic_number_of_slices(saved):
    file = saved("""g (float[2, t] x, float[2] s) => (float[2] last, float[2, t] y, float[t, 2] z) {
        last, y = Scan <num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1],
            scan_output_axes=[1],
            body = b (float[2] h, float[2] v) => (float[2] next, float[2] shown) {
                next = Add(h, v) shown = Sin(next) }> (s, x)
        length = Shape<start=1>(x)
        count = Squeeze(length)
        end, z = Loop (count, "", s) <body = c (int64 i, bool on, float[2] k)
            => (bool more, float[2] twice, float[2] old) {
            more = Identity(on) twice = Add(k, k) old = Gather<axis=1>(x, i) }>
    }""")
    assert_all_agree(file, [{"x": normal(2, t), "s": normal(2)} for t in (1, 5)])


def test_a_loop_whose_value_grows_is_unrolled(saved):
    file = saved("""g (float[2] x) => (float[16] y) <int64 steps = {3}> {
        y = Loop (steps, "", x) <body = b (int64 i, bool on, float[?] h) => (bool more, float[?] next) {
            more = Identity(on) e = Exp(h) s = Sin(e) next = Concat<axis=0>(h, s) }>
    }""")
    assert_all_agree(file, [{"x": normal(2)}])


def test_an_lstm_of_dynamic_length_stops_each_sequence_at_its_end(saved):
    model = parsed("""g (float[t, n, 3] x, int32[n] lengths) => (float[t, 2, n, 2] y, float[2, n, 2] h) {
        y, h = LSTM<hidden_size=2, direction="bidirectional">(x, w, r, b, lengths) }""")
    weights = {"w": normal(2, 8, 3), "r": normal(2, 8, 2), "b": normal(2, 16)}
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    assert_all_agree(saved(model), [{"x": normal(4, 2, 3), "lengths": np.array([4, 2], np.int32)}])


def test_local_functions_are_inlined_with_their_attributes_and_defaults(saved):
    file = saved("""g (float[n] x) => (float[n] y) { h = my.Twice<slope=0.3>(x) y = my.Leak(h) }
        <domain: "my", opset_import: ["" : 18]>
        Leak <alpha: float = 0.5> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }
        <domain: "my", opset_import: ["" : 18, "my" : 1]>
        Twice <slope> (x) => (y) { h = my.Leak<alpha: float = @slope>(x) y = Add(h, x) }""")
    assert_all_agree(file, [{"x": normal(7)}])


def test_old_opsets_keep_their_meaning(saved, tmp_path):
    file = saved(
        """g (float[2, 3, 4] x) => (float[2, 3, 4] y) {
        s = Softmax(x) c = Clip<min=0.05, max=0.1>(s) m = ReduceMean<axes=[1]>(c) y = Sub(c, m) }""",
        9,
    )
    assert_all_agree(file, [{"x": normal(2, 3, 4)}])


@pytest.mark.parametrize("op", ["Sigmoid", "Softplus"])
def test_a_decomposed_file_remembers_its_composites_until_it_is_edited(saved, tmp_path, op):
    lowered = decomposed(saved(f"g (float[n] x) => (float[n] y) {{ y = {op}(x) }}"))
    prim("grad", lowered, "-o", tmp_path / "grad.onnx")
    inputs = {"x": np.array([0, -200, 200], np.float32), "grad_y": np.ones(3, np.float32)}
    assert runtime(tmp_path / "grad.onnx", inputs)[0].tolist() == (
        [0.25, 0, 0] if op == "Sigmoid" else [0.5, 0, 1]
    )

    model = onnx.load(lowered)
    model.graph.node.append(helper.make_node("Neg", ["y"], ["z"]))
    model.graph.output[0].name = "z"
    assert run(saved(model), {"x": np.zeros(1, np.float32)}, tmp_path)[0] < 0


UNKNOWN = """g (float[n, 4] x) => (float[n, 4] y) <float[4] w = {1, 2, 3, 4}> {
    a = Sigmoid(x) b = my.Blend<level=3, mode="soft", ratios=[0.5, 0.25]>(a, "", w) y = Tanh(b) }"""


@pytest.mark.parametrize("through", [None, "between.json"])
def test_an_unknown_op_goes_back_out_untouched(saved, tmp_path, through):
    file = original = saved(UNKNOWN)
    if through:
        file = tmp_path / through
        assert "left as it is: my.Blend" in prim("decompose", original, "-o", file)
    lowered = decomposed(file, "--keep", "sigmoid")
    assert "Sigmoid" in op_types(lowered) and "Tanh" not in op_types(lowered)
    (before,), (after,) = (
        [n for n in onnx.load(f).graph.node if n.domain == "my"] for f in (original, lowered)
    )
    assert (after.op_type, after.attribute, after.input[1:]) == (before.op_type, before.attribute, ["", "w"])
    with pytest.raises(RefusedError, match=r"my\.Blend.*unsupported op"):
        run(lowered, {"x": normal(2, 4)}, tmp_path)
    with pytest.raises(RefusedError, match=r"my\.Blend"):
        prim("grad", lowered, "-o", tmp_path / "grad.onnx")


@pytest.mark.parametrize("opset", [11, 13, 18])
@pytest.mark.parametrize("declares", [False, True])
def test_the_nodes_around_an_op_of_data_dependent_shape_still_run(saved, opset, declares):
    file = saved(
        f"""g (float[n] x) => (float[1, ?] y) {"<int64[1, found] at>" if declares else ""} {{
        r = Relu(x) at = NonZero(r) f = Cast<to=1>(at) y = Softmax(f) }}""",
        opset,
    )
    lowered = decomposed(file)
    assert "NonZero" in op_types(lowered) and not {"Softmax", "Relu"} & op_types(lowered)
    assert_close(runtime(lowered, {"x": normal(9)}), runtime(file, {"x": normal(9)}))


def test_an_op_that_is_kept_still_reads_the_values_around_its_subgraph(saved):
    file = saved("""g (float[2] x) => (float[?, 2] y) <float limit = {20}, bool yes = {1}> {
        step = Softplus(x)
        last, y = Loop ("", yes, x) <body = b (int64 i, bool on, float[2] h)
            => (bool more, float[2] next, float[2] old) {
            next = Add(h, step) total = ReduceSum<keepdims=0>(next)
            more = Less(total, limit) old = Identity(h) }>
    }""")
    assert_close(runtime(decomposed(file), {"x": normal(2)}), runtime(file, {"x": normal(2)}))


def with_external_weight(**entries):
    model = parsed("g (float[300] x) => (float[300] y) { y = Mul(x, w) }")
    weight = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[300])
    weight.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        weight.external_data.add(key=key, value=str(value))
    return model


def test_external_data_is_read_and_written(saved, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/w.bin").write_bytes(b"odd" + normal(300).tobytes())
    file = saved(with_external_weight(location="data/w.bin", offset=3, length=1200))
    lowered, inputs = decomposed(file, "--external-data"), {"x": np.ones(300, np.float32)}
    assert (tmp_path / "lowered.onnx.data").stat().st_size == 1200
    for outputs in run(file, inputs, tmp_path), run(lowered, inputs, tmp_path), runtime(lowered, inputs):
        assert_close(outputs, [normal(300)], 0, 0)


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "../outside.bin"}, "folder"),
        ({"location": "{outside}"}, "folder"),
        ({"location": "link.bin"}, "folder"),
        ({"location": "missing.bin"}, "missing.bin"),
        ({"location": "w.bin", "offset": 4}, "does not fit"),
        ({"location": "w.bin", "offset": -4}, "does not fit"),
        ({"location": "w.bin", "length": 8}, "length 8"),
        ({}, "names no file"),
    ],
)
def test_external_data_must_lie_in_the_folder_and_fit(tmp_path, entries, cause):
    folder, outside = tmp_path / "model", tmp_path / "outside.bin"
    folder.mkdir()
    for file in outside, folder / "w.bin":
        file.write_bytes(bytes(1200))
    (folder / "link.bin").symlink_to(outside)
    model = with_external_weight(
        **{key: str(value).format(outside=outside) for key, value in entries.items()}
    )
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(RefusedError, match=cause):
        decomposed(folder / "model.onnx")


def field(number, payload):
    size, length = len(payload), b""
    while size >= 128:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


def nested(depth):
    graph = b""
    for _ in range(depth):
        graph = field(
            1, field(4, b"If") + field(5, field(1, b"then_branch") + b"\xa0\x01\x05" + field(6, graph))
        )
    return b"\x08\x08" + field(7, graph) + field(8, b"\x10\x12")


def doubling(levels):
    header = '<domain: "my", opset_import: ["" : 18, "my" : 1]>'
    functions = "".join(
        f"{header} F{k} (x) => (y) {{ h = my.F{k + 1}(x) y = my.F{k + 1}(h) }}" for k in range(levels)
    )
    last = f"{header} F{levels} (x) => (y) {{ y = Neg(x) }}"
    return f"g (float x) => (float y) {{ y = my.F0(x) }} {functions} {last}"


def with_short_weight():
    model = parsed("g (float[4] x) => (float[4] y) { y = Mul(x, w) }")
    model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[2**40], raw_data=bytes(16))
    return model


def body(nodes):
    return f"g (float[2] x, int64[2] k) => (float[2] y) {{ {nodes} }}"


BAD = {
    "is empty": b"",
    "no ONNX model": b"<html>not found</html>",
    "truncated": parsed(BRANCH_IN_A_LOOP).SerializeToString()[:200],
    "nested more than 64": nested(3000),
    "are nested more than 64": nested(66),
    "field number 15 of ModelProto": parsed(body("y = Neg(x)")).SerializeToString() + field(15, b"new"),
    "opset 99": parsed(body("y = Neg(x)"), 99),
    "cycle": body("a = Add(x, y) y = Neg(a)"),
    "'h' is not defined": body("y = Neg(h)"),
    "'y' is defined twice": body("y = Neg(x) y = Abs(x)"),
    "f32 and i64": body("y = Add(x, k)"),
    "declared as FLOAT, but comes out as INT64": body("y = Neg(k)"),
    "Relu.*attribute 'slope' is unsupported": body("y = Relu<slope=0.5>(x)"),
    "Relu.*input 1": body("y = Relu(x, x)"),
    "'alpha' is mistyped": body('y = Elu<alpha="much">(x)'),
    "Add.*input 1 is missing": body("y = Add(x)"),
    "axis.*3": body("y = Softmax<axis=3>(x)"),
    "unsupported dtype UINT16": "g (uint16[2] x) => (uint16[2] y) { y = Identity(x) }",
    "holds 16 bytes": with_short_weight(),
    "my.F' calls itself": body("y = my.F(x)")
    + '<domain: "my", opset_import: ["my" : 1]> F (x) => (y) { y = my.F(x) }',
    "too many": doubling(40),
    "too long.*--shape x0=2": "g (float[n] x0) => (float[?] x60) <int64[1] a = {1}, int64[1] b = {-1}> {"
    + " ".join(f"x{k + 1} = Slice(x{k}, a, b)" for k in range(60))
    + "}",
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_with_its_cause(saved, tmp_path, cause):
    with pytest.raises(RefusedError, match=cause):
        decomposed(saved(BAD[cause]))
    assert not (tmp_path / "lowered.onnx").exists()


def test_no_damage_to_a_file_ends_the_command_in_any_other_way(saved, tmp_path):
    whole, random = parsed(BRANCH_IN_A_LOOP).SerializeToString(), np.random.default_rng(0)
    refused = 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.integers(128)
        try:
            prim("decompose", saved(bytes(damaged)), "-o", tmp_path / "out.onnx")
        except RefusedError as error:
            assert "internal error" not in str(error)
            refused += 1
    assert refused > 50


def test_an_input_replaces_an_initializer_in_all_its_uses(saved, tmp_path):
    file = saved(
        """g (float[6] x) => (float[a, b] y, int64[2] z) <int64[2] shape = {2, 3}, float scale = {2}> {
            scaled = Mul(x, scale)
            y = Reshape(scaled, shape)
            z = Neg(shape)
        }"""
    )
    x = normal(6)
    y, z = run(file, {"x": x, "shape": np.array([3, 2]), "scale": np.float32(4)}, tmp_path)
    assert_close([y, z], [4 * x.reshape(3, 2), np.array([-3, -2])])
    with pytest.raises(RefusedError, match=r"the parameter 'scale' is f32\[6\]"):
        run(file, {"x": x, "scale": x}, tmp_path)


def test_a_save_spares_the_external_data_of_a_renamed_model(tmp_path):
    model = pc.Model.trace(lambda x, w: x * w, {"x": ("f32", (1000,))}, {"w": normal(1000)})
    model.save(tmp_path / "model.onnx", external_data=True)
    (tmp_path / "model.onnx").rename(tmp_path / "earlier.onnx")
    with pytest.raises(RefusedError, match=r"holds the parameters of 'earlier\.onnx'"):
        prim("grad", tmp_path / "earlier.onnx", "-o", tmp_path / "model.onnx", "--external-data")


def test_an_input_may_have_an_equals_sign_in_its_name(saved, tmp_path):
    model = parsed("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = "a=b"
    (tmp_path / "c=d").mkdir()
    assert_close(run(saved(model), {"a=b": normal(2)}, tmp_path / "c=d"), [-normal(2)])


def test_a_model_that_was_fixed_to_an_axis_refuses_another(saved, tmp_path):
    file = saved(
        """g (float[2, 2] x, int64[1] axes, float top) => (float[a] y) {
            sums = ReduceSum<keepdims = 0>(x, axes)
            y = Clip(sums, , top)
        }"""
    )
    x = normal(2, 2)
    model = pc.load(file, inputs={"x": x, "axes": np.array([1]), "top": np.array(0, "f")})
    model.save(tmp_path / "fixed.json")
    for each in model, pc.load(tmp_path / "fixed.json"):
        assert_close(each.run(x=2 * x, axes=np.array([1]), top=np.array(99, "f")), [2 * x.sum(1)])
        with pytest.raises(pc.Error, match=r"'axes'.* fixed to its value \[1\]"):
            each.run(x=x, axes=np.array([0]), top=np.array(0, "f"))
