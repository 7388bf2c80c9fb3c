"""Runs `prim check` on every kernel of the corpus: each faulty one must fail, and no sound one may.

PRIM names the binary (default build/bin/prim), and PRIM_SEEDS the number of seeds (default 1).
"""

import json
import os
import platform
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PLUGINS = HERE / "plugins.cpp"
PRIM = Path(os.environ.get("PRIM", ROOT / "build/bin/prim"))
SEEDS = range(int(os.environ.get("PRIM_SEEDS", "1")))
PASSES = ["forward", "backward", "backward2", "backward3"]

Json = dict[str, Any]


@dataclass(frozen=True)
class Kernel:
    arguments: str  # the op, and whatever else `prim check` needs
    symbols: str  # of the passes, in order; a fault is in the last. A plugin has - for all but the last
    symptom: str = ""  # of the fault, with | between those that are equally right
    cause: str = ""  # words of the likely cause

    @property
    def name(self) -> str:
        return self.symbols.split()[-1]


K = Kernel
F16, BF16, F64 = " --dtype f16", " --dtype bf16", " --dtype f64"
SAVED = " --saved y"
EXHAUSTIVE = " --exhaustive --grad 0"
GELU_TANH = "gelu --attr approximate=tanh"
RMS_NORM = "rms_norm --attr eps=1e-6"
SIGMOID_TO_ORDER_2 = "sigmoid_textbook sigmoid_textbook_backward sigmoid_textbook_backward2"
WRONG = "wrong_value"
MISREAD = "wrong_value|out_of_bounds"

SOUND = [
    K("sigmoid", SIGMOID_TO_ORDER_2 + " sigmoid_textbook_backward3"),
    K("swish", "swish_textbook swish_textbook_backward"),
    K("swish" + F64, "swish_f64 swish_f64_backward"),
    K("--rule 'x * sigmoid(1.702 * x)'", "quick_gelu"),
    K("gelu", "gelu_erf gelu_erf_backward"),
    K(GELU_TANH, "gelu_tanh gelu_tanh_backward"),
    K("mish", "mish_textbook mish_textbook_backward"),
    K("log_sigmoid", "log_sigmoid_split log_sigmoid_split_backward"),
    K("i0", "i0_double"),
    K("sigmoid", "sigmoid_by_tanh"),
    K("tanh", "tanh_by_exp tanh_by_cosh_backward"),
    K("softplus", "softplus_threshold softplus_threshold_backward"),
    K("elu", "elu_exp_minus_one elu_backward"),
    K("log10", "log10_scaled"),
    K("log", "log_libm log_libm_backward"),
    K("log1p" + F64, "log1p_f64 log1p_f64_backward"),
    K("expm1", "expm1_libm expm1_libm_backward"),
    K("tanh", "tanh_libm tanh_libm_backward"),
    K("exp", "exp_polynomial"),
    K("gelu", "gelu_polynomial"),
    K("relu", "relu_select relu_slope_zero"),
    K("relu", "relu_select relu_slope_half"),
    K("relu", "relu_vectors relu_slope_one"),
    K("leaky_relu", "leaky_relu_select leaky_relu_select_backward"),
    K("hardtanh", "hardtanh_clamp hardtanh_closed_backward"),
    K("hardswish", "hardswish_clamp hardswish_backward"),
    K("maximum", "maximum_select maximum_first_wins"),
    K("tanh" + SAVED, "tanh_libm tanh_from_output"),
    K("elu" + SAVED, "elu_exp_minus_one elu_from_output"),
    K("sigmoid" + BF16 + SAVED, "sigmoid_bf16 sigmoid_bf16_from_output"),
    K("tanh" + F16 + SAVED, "tanh_f16 tanh_f16_from_output"),
    K("swish", "swish_mixed_tail"),
    K("swish", "swish_openmp"),
    K("swish", "swish_flushing"),
    K("exp", "exp_flushing"),
    K("log", "log_flushing"),
    K("mul", "mul_flushing"),
    K("swish" + BF16, "swish_bf16 swish_bf16_backward"),
    K("gelu" + F16, "gelu_f16 gelu_f16_backward"),
    K("swish" + BF16, "swish_bf16_steps swish_bf16_steps_backward"),
    K("swish" + F16, "swish_f16_gate"),
    K("sigmoid" + F16, "sigmoid_f16_steps"),
    K("leaky_relu" + BF16, "leaky_relu_bf16_slope"),
    K(GELU_TANH + BF16, "gelu_bf16_constants"),
    K("hardswish" + F16, "hardswish_f16_sixth"),
    K("swiglu" + BF16, "swiglu_bf16_gate swiglu_bf16_backward"),
    K("swiglu", "swiglu_textbook swiglu_textbook_backward"),
    K("div", "div_plain div_plain_backward"),
    K("relu", "relu_by_abs relu_mask_product"),
    K("hardswish", "hardswish_divided"),
    K("exp" + SAVED, "exp_by_exp2 exp_from_output"),
    K("softplus" + SAVED, "softplus_threshold softplus_from_output"),
    K("log10", "log10_by_log2 log10_backward"),
    K("exp" + F16 + SAVED, "exp_f16 exp_f16_from_output"),
    K("gelu" + F16, "gelu_f16_steps"),
    K("softmax", "softmax_online_branching"),
    K("softmax", "softmax_safe"),
    K("log_softmax", "log_softmax_by_logsumexp"),
    K("log_softmax" + BF16 + SAVED, "log_softmax_bf16 log_softmax_bf16_from_output"),
    K("softmax" + F16 + SAVED, "softmax_f16 softmax_f16_from_output"),
    K("layer_norm" + BF16, "layer_norm_bf16_steps"),
    K("softmax" + SAVED, "softmax_sequential softmax_from_output"),
    K("softmax" + F64, "softmax_f64"),
    K("softmax" + BF16 + SAVED, "softmax_bf16 softmax_bf16_from_output"),
    K("softmax", "softmax_online"),
    K("softmax", "softmax_exp2"),
    K("softmax" + F16, "softmax_f16_staged"),
    K("log_softmax" + SAVED, "log_softmax_shifted log_softmax_from_output"),
    K("layer_norm", "layer_norm_two_pass layer_norm_backward"),
    K("layer_norm" + F64, "layer_norm_f64"),
    K("layer_norm" + BF16, "layer_norm_bf16 layer_norm_bf16_backward"),
    K("layer_norm" + F16, "layer_norm_f16 layer_norm_f16_backward"),
    K("layer_norm", "layer_norm_welford"),
    K("layer_norm", "layer_norm_double_moments"),
    K("layer_norm", "layer_norm_scale_shift layer_norm_uncentred_backward"),
    K("layer_norm", "layer_norm_two_pass layer_norm_atomic_backward"),
    K(RMS_NORM, "rms_norm_sequential rms_norm_backward"),
    K(RMS_NORM, "rms_norm_kahan"),
    K(RMS_NORM + BF16, "rms_norm_bf16_llama"),
    K(RMS_NORM + BF16, "rms_norm_bf16_scale"),
    K(RMS_NORM + F16, "rms_norm_f16"),
    K(GELU_TANH + BF16, "gelu_tanh_bf16_steps"),
    K("mish" + BF16, "mish_bf16_steps"),
    K("hardswish" + BF16, "hardswish_bf16_steps"),
    K("elu" + BF16 + SAVED, "elu_bf16 elu_bf16_from_output"),
    K("mish", "mish_rational"),
    K("log1p", "log1p_corrected"),
    K("softplus", "softplus_by_log"),
    K(GELU_TANH, "gelu_by_sigmoid"),
    K("layer_norm" + BF16, "layer_norm_bf16_mean"),
    K(RMS_NORM + BF16, "rms_norm_bf16_squares"),
    K("softmax" + BF16, "softmax_bf16_steps"),
    K("softmax", "softmax_by_logsumexp"),
    K("softmax", "softmax_prescaled"),
    K("leaky_relu", "- leaky_relu_general"),
    K("mul", "- mul_broadcasting"),
    K("amax", "- amax_first_wins"),
    K("amax", "- amax_ties_share"),
]

FAULTY = {
    "an intermediate overflows": [
        K("swish", "swish_exp_ratio", WRONG, "exp(x) overflows"),
        K("tanh", "tanh_exp_ratio", WRONG, "exp(2x) overflows"),
        K("softplus", "softplus_unguarded", WRONG, "exp(x) overflows"),
        K("log_sigmoid" + F64, "log_sigmoid_unguarded", WRONG, "exp(-x) overflows"),
        K("sigmoid", "sigmoid_textbook sigmoid_squared_denominator", WRONG, "exp(-x) overflows"),
        K("hardswish" + F16, "hardswish_f16_product", WRONG, "overflows"),
        K("i0", "i0_unscaled", WRONG, "overflows"),
        K("softmax", "softmax_unshifted", WRONG, "overflows"),
        K("softmax", "softmax_max_misses_tail", WRONG),
        K(RMS_NORM + F16, "rms_norm_f16_squares", WRONG, "overflows"),
        K("log_softmax", "log_softmax_of_softmax", WRONG, "underflows"),
    ],
    "NaN, inf, -0, subnormal": [
        K("log", "log_unnormalised", WRONG, "subnormal"),
        K("relu", "relu_fmax", "swallowed_nan", "drops the NaN"),
        K("sigmoid", "sigmoid_clamped_input", "swallowed_nan", "drops the NaN"),
        K("relu", "relu_tail_swallows_nan", "swallowed_nan", "drops the NaN"),
        K("log", "log_finite_at_infinity", WRONG, "infinite input"),
        K("log", "log_ignores_sign", "swallowed_nan", "domain"),
        K("exp" + F16, "exp_f16_saturating", WRONG, "saturates"),
        K("softmax", "softmax_drops_nan", "swallowed_nan", "drops the NaN"),
    ],
    "in-place and aliasing": [
        K("swish", "swish_gate_in_output", "aliasing", "read again"),
        K("mul", "- mul_overwrites_cotangent", "aliasing", "read again"),
        K("leaky_relu", "leaky_relu_redone_tail", "aliasing", "read again"),
        K("sigmoid", "sigmoid_textbook sigmoid_scales_cotangent", "input_modified", "dy"),
        K("softmax", "softmax_shifts_input", "input_modified", "x"),
    ],
    "strides, alignment": [
        K("relu", "relu_inner_stride_only", MISREAD, "strides"),
        K("add", "add_shared_strides", MISREAD, "strides"),
        K("relu", "- relu_expanded_cotangent", MISREAD, "strides"),
        K("relu", "relu_aligned_vectors", "crash", "alignment"),
        K("relu", "relu_shared_peel", "unwritten", "alignment"),
    ],
    "cancellation": [
        K("swish" + SAVED, "swish_textbook swish_from_output", WRONG, "cancellation"),
        K("log1p", "log1p_naive", WRONG, "cancellation"),
        K("expm1" + F64, "expm1_naive", WRONG, "cancellation"),
        K("erfc", "erfc_naive", WRONG, "cancellation"),
        K("expm1", "expm1_libm expm1_slope_from_value", WRONG, "cancellation"),
        K("layer_norm", "layer_norm_one_pass", WRONG, "one-pass"),
        K("layer_norm" + F64, "layer_norm_f64_one_pass", WRONG, "one-pass"),
    ],
    "tails, unwritten or stray writes": [
        K("relu", "relu_no_tail", "unwritten", "multiple of 8"),
        K("tanh" + F16, "tanh_f16_pairs", "unwritten", "multiple of 2"),
        K("relu", "relu_writes_past_end", "out_of_bounds", "multiple of 4"),
        K("relu", "relu_reads_past_end", "out_of_bounds", "multiple of 4"),
        K("relu", "relu_overlapping_tail", "out_of_bounds"),
        K("relu", "relu_uneven_split", "unwritten", "work split"),
        K("relu", "relu_capped_grid", "unwritten", "grid"),
        K("relu", "relu_select relu_skips_masked", "unwritten", "zero"),
        K("layer_norm", "layer_norm_two_pass layer_norm_uncleared_gradient", "unwritten", "zero"),
        K("softmax", "softmax_fixed_buffer", "unwritten", "fixed-size"),
        K("layer_norm", "layer_norm_counts_padding", WRONG, "multiple of 8"),
    ],
    "an attribute ignored or stale": [
        K("leaky_relu", "leaky_relu_stale_slope", WRONG, "attribute"),
        K("leaky_relu", "- leaky_relu_default_backward", WRONG, "attribute"),
        K("leaky_relu --attr negative_slope=1.5", "leaky_relu_by_max", WRONG, "attribute"),
        K("softplus --attr beta=2", "softplus_half_applied_beta", WRONG, "attribute"),
        K("gelu" + F16, "gelu_f16_wrong_form", WRONG, "attribute"),
        K("layer_norm", "layer_norm_fixed_eps", WRONG, "eps"),
        K(RMS_NORM + BF16, "rms_norm_eps_outside", WRONG, "eps"),
        K(RMS_NORM, "rms_norm_cached_weight", "race", "earlier call"),
    ],
    "kinks": [
        K("log_sigmoid", "log_sigmoid_split log_sigmoid_flat_at_zero", "kink", "apart"),
        K("leaky_relu", "leaky_relu_select leaky_relu_both_branches", "kink", "threshold"),
        K("elu", "elu_exp_minus_one elu_neither_branch", "kink", "threshold"),
        K("hardswish", "hardswish_clamp hardswish_gap_at_three", "kink", "threshold"),
        K("hardtanh" + SAVED, "hardtanh_clamp hardtanh_mask_from_output", WRONG),
    ],
    "higher derivatives": [
        K("swish", "swish_textbook swish_textbook_backward swish_zero_hessian", WRONG, "all zeros"),
        K("tanh", "tanh_libm tanh_libm_backward tanh_unchained_curvature", WRONG, "formula"),
        K("softplus", "softplus_threshold softplus_threshold_backward softplus_flat_at_zero", WRONG, "apart"),
        K("sigmoid", SIGMOID_TO_ORDER_2 + " sigmoid_third_missing_term", WRONG, "formula"),
    ],
    "masked rows": [
        K("softmax", "softmax_online_unguarded", WRONG, "masked"),
        K("softmax", "softmax_masked_block", WRONG, "masked"),
        K("softmax", "softmax_max_from_zero", WRONG, "maximum"),
        K("softmax" + BF16, "softmax_max_from_sentinel", WRONG, "maximum"),
    ],
    "32-bit indices": [
        K("relu" + EXHAUSTIVE, "relu_32_bit_count", "unwritten", "32 bits"),
    ],
    "half-precision sums": [
        K("layer_norm" + F16, "layer_norm_f16_mean_sum", WRONG),
        K("softmax" + BF16 + SAVED, "softmax_bf16 softmax_bf16_dot", WRONG, "too few bits"),
        K("softmax" + F16, "softmax_f16_sum", WRONG, "too few bits"),
        K(RMS_NORM + BF16, "rms_norm_bf16_lane_sums", WRONG, "too few bits"),
        K("layer_norm" + BF16, "layer_norm_bf16 layer_norm_bf16_gradient_sums", WRONG, "too few bits"),
    ],
    "a wrong formula": [
        K(GELU_TANH, "gelu_mistyped_constant", WRONG, "constant"),
        K("swiglu" + BF16, "swiglu_swapped", WRONG, "formula"),
        K("swish", "swish_textbook swish_without_cotangent", WRONG, "cotangent"),
        K("relu", "relu_select relu_guided_backward", WRONG, "cotangent"),
        K("swish" + BF16, "swish_bf16 swish_bf16_missing_term", WRONG, "formula"),
        K(GELU_TANH, "gelu_tanh gelu_tanh_missing_factor", WRONG, "formula"),
        K("div", "div_plain div_wrong_sign", WRONG, "sign"),
        K("layer_norm" + F16, "layer_norm_unbiased", WRONG, "formula"),
        K("softmax", "softmax_padded_denominator", WRONG, "formula"),
        K("softmax" + SAVED, "softmax_sequential softmax_diagonal_backward", WRONG, "formula"),
        K("log_softmax" + SAVED, "log_softmax_shifted log_softmax_unit_cotangent", WRONG, "cotangent"),
        K(RMS_NORM, "rms_norm_sequential rms_norm_unweighted_dot", WRONG, "formula"),
    ],
    "broadcasting": [
        K("mul", "- mul_unsummed_gradient", WRONG, "broadcast"),
        K("add", "add_tiled_operand", WRONG, "broadcast"),
        K("layer_norm", "layer_norm_two_pass layer_norm_first_rows_only", WRONG, "rows"),
    ],
    "empty and single": [
        K("relu", "relu_do_while", "out_of_bounds", "empty"),
        K("layer_norm", "layer_norm_two_pass layer_norm_empty_batch", "unwritten", "empty"),
        K("softmax", "softmax_single_column", WRONG, "one element"),
    ],
    "races": [
        # On a busy machine two threads can interleave alike every time, which reads as a plain wrong value.
        K("layer_norm", "layer_norm_two_pass layer_norm_racing_gradient", "race|wrong_value"),
        K("softmax", "softmax_shared_sum", "race|wrong_value"),
        K("relu", "relu_rarely_corrupt", "race", "race"),
    ],
    "ties": [
        K("amax", "- amax_all_ties_win", "kink", "tie"),
        K("maximum", "maximum_select maximum_both_win", "kink", "tie"),
        K("log_softmax", "log_softmax_drops_ties", WRONG, "maxima"),
    ],
    "NaN through a mask": [
        K("elu", "elu_blended", WRONG, "overflows"),
        K("elu", "elu_exp_minus_one elu_blended_backward", WRONG, "overflows"),
        K("softplus" + BF16, "softplus_blended", WRONG, "overflows"),
    ],
    "a fit outside its range": [
        K("softplus", "softplus_early_threshold", WRONG, "cut-off"),
        K("log", "log_absolute_fit", WRONG),
        K("swish", "swish_clamped_gate", WRONG, "clamp"),
        K("tanh", "tanh_pade", WRONG, "fit"),
        K("exp", "exp_wrapping_exponent", WRONG),
        K("sigmoid", "sigmoid_bad_segment", WRONG, "table"),
        K("relu" + EXHAUSTIVE, "relu_one_bad_input", WRONG, "one input"),
    ],
    "lost precision": [
        K("gelu" + F16, "gelu_f16_truncating", "bias", "truncates"),
        K("swish" + BF16, "swish_bf16_one_percent", "bias|wrong_value", "constant"),
        K("softmax" + BF16, "softmax_bf16_truncating", "bias", "truncates"),
        K(RMS_NORM, "rms_norm_estimated_root", WRONG, "fit"),
        K("swish" + BF16, "swish_bf16_truncating", "bias", "truncates"),
        K("add" + BF16, "add_bf16_truncating", "bias", "truncates"),
        K("swish" + BF16, "swish_bf16 swish_bf16_truncating_backward", "bias", "truncates"),
        K(RMS_NORM + BF16, "rms_norm_bf16_truncating", "bias", "truncates"),
        K("sigmoid" + F64, "sigmoid_f64_through_f32", WRONG, "f32"),
        K("swish", "swish_f32_through_f16", WRONG, "f16"),
    ],
    "crashes and hangs": [
        K("relu", "relu_divides_by_chunks", "crash", "empty"),
        K(RMS_NORM, "rms_norm_asserts_width", "crash", "multiple of 4"),
        K("log --timeout 1", "log_endless_reduction", "hang"),
    ],
}

# Faults that cost no more than honest 16-bit intermediates would. They warn, and fail only under --strict.
WITHIN_ROUNDING = [
    K("layer_norm" + F16, "layer_norm_f16_one_pass"),
    K("gelu" + F16, "gelu_f16_tanh_for_erf"),
]

# Other processors forgive a misaligned load and a division by zero.
FAULTY_ON_X86_ONLY = {"relu_aligned_vectors", "relu_divides_by_chunks"}
ALL_FAULTY = [kernel for kernels in FAULTY.values() for kernel in kernels]


@pytest.fixture(scope="session")
def libraries(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Gives the folder that holds plain.so and plugins.so."""
    folder = tmp_path_factory.mktemp("corpus")
    (folder / "prim").symlink_to(ROOT / "checker")
    command = [
        os.environ.get("CXX", "c++"),
        "-std=c++20",
        "-O2",
        "-fopenmp",
        "-fPIC",
        "-shared",
        f"-I{folder}",
    ]
    if platform.machine() == "x86_64":
        command.append("-mf16c")  # converting f16 in software would take longer than the check
    plain = sorted(set(HERE.glob("*.cpp")) - {PLUGINS})
    subprocess.run([*command, *plain, "-o", folder / "plain.so"], check=True)
    subprocess.run([*command, PLUGINS, "-o", folder / "plugins.so"], check=True)
    return folder


def subject(libraries: Path, kernel: Kernel) -> list[str]:
    if f"PLUGIN({kernel.name}," in PLUGINS.read_text():
        return ["--kernel", str(libraries / "plugins.so")]
    symbols = zip(PASSES, kernel.symbols.split(), strict=False)
    return ["--kernel", str(libraries / "plain.so")] + [
        word for name, symbol in symbols for word in ("--symbol", f"{name}={symbol}")
    ]


def check(libraries: Path, kernel: Kernel, seed: int, *more: str) -> tuple[int, list[Json]]:
    """Gives the exit status, and the results."""
    command = [str(PRIM), "check", *shlex.split(kernel.arguments), *subject(libraries, kernel)]
    command += ["--seed", str(seed), "--json", "-", *more]
    environment = os.environ | {"CORPUS_PLUGIN": kernel.name}
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=environment, check=False)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, json.loads(done.stdout)["results"]


def failures(results: list[Json]) -> list[Json]:
    return [
        finding | {"pass": result["pass"]}
        for result in results
        for finding in result["findings"]
        if finding["severity"] == "fail"
    ]


def runs(kernels: list[Kernel]) -> list[Any]:
    return [
        pytest.param(kernel, seed, id=f"{kernel.name}-{seed}")
        for kernel in kernels
        for seed in (SEEDS[:1] if EXHAUSTIVE in kernel.arguments else SEEDS)
    ]


@pytest.mark.parametrize(("kernel", "seed"), runs(SOUND))
def test_a_sound_kernel_does_not_fail(libraries: Path, kernel: Kernel, seed: int) -> None:
    status, results = check(libraries, kernel, seed)
    assert failures(results) == []
    assert status == 0
    checked = {result["pass"] for result in results if result["inputs_checked"] > 0}
    assert checked == set(PASSES[: len(kernel.symbols.split())])


@pytest.mark.parametrize(("kernel", "seed"), runs(ALL_FAULTY))
def test_a_fault_reads_as_one_finding(libraries: Path, kernel: Kernel, seed: int) -> None:
    if kernel.name in FAULTY_ON_X86_ONLY and platform.machine() != "x86_64":
        pytest.skip("this processor forgives the fault")
    status, results = check(libraries, kernel, seed)
    assert status == 1
    assert "fail" in [result["verdict"] for result in results]
    # A plugin has a result for each set of attributes, and the text report tells their fault once.
    [finding] = {(finding["pass"], finding["symptom"]): finding for finding in failures(results)}.values()
    assert finding["pass"] == PASSES[len(kernel.symbols.split()) - 1]
    assert finding["symptom"] in kernel.symptom.split("|")
    assert kernel.cause in finding.get("cause", "")

    if finding.get("assumption") and EXHAUSTIVE not in kernel.arguments:
        _, results = check(libraries, kernel, seed, "--assume", finding["assumption"])
        assert failures(results) == [], f"--assume {finding['assumption']} does not excuse the fault"


@pytest.mark.parametrize(("kernel", "seed"), runs(WITHIN_ROUNDING))
def test_a_fault_within_16_bit_rounding_is_still_told(libraries: Path, kernel: Kernel, seed: int) -> None:
    status, results = check(libraries, kernel, seed, "--strict")
    assert status == 1
    assert {finding["symptom"] for finding in results[0]["findings"]} & {"rounded", "bias", WRONG}


def test_the_corpus_is_large_and_varied() -> None:
    assert len({kernel.name for kernel in ALL_FAULTY}) == len(ALL_FAULTY) >= 70
    assert len({kernel.name for kernel in SOUND}) == len(SOUND) >= 35
    assert len(FAULTY) == 21 and all(FAULTY.values())
    for kernels in (SOUND, ALL_FAULTY):
        for dtype in (F16, BF16, F64):
            assert sum(dtype in kernel.arguments for kernel in kernels) >= 3


def test_every_kernel_in_the_sources_is_in_the_table() -> None:
    source = "".join(path.read_text() for path in HERE.glob("*.cpp"))
    written = re.findall(r"^(?:KERNEL |[A-Z_0-9]+\()(\w+)", source, re.MULTILINE)
    kernels = SOUND + ALL_FAULTY + WITHIN_ROUNDING
    assert {*written, "-"} == {symbol for kernel in kernels for symbol in kernel.symbols.split()}
