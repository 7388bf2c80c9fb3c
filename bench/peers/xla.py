"""jax.jit."""

import time
import types

import jax
import jax.numpy as jnp

from .cases import Case
from .harness import Work

jax.config.update("jax_cpu_enable_async_dispatch", False)

ops = types.SimpleNamespace(
    gelu=lambda x: jax.nn.gelu(x, approximate=False),
    silu=jax.nn.silu,
    relu=jax.nn.relu,
    mish=jax.nn.mish,
    softplus=jax.nn.softplus,
    sigmoid=jax.nn.sigmoid,
    tanh=jnp.tanh,
    log=jnp.log,
    where=jnp.where,
    softmax=jax.nn.softmax,
    rms_norm=lambda x, w: x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 2.0**-23) * w,
    layer_norm=lambda x, w, b: jax.nn.standardize(x) * w + b,
)


def version(_: None) -> str:
    return f"XLA (JAX {jax.__version__})"


def prepare(case: Case) -> Work:
    given = [jnp.array(a, a.dtype if a.dtype == bool else case.dtype) for a in case.inputs()]
    function = jax.jit(case.with_gradients(ops, jax.vjp) if case.backward else case.function(ops))
    if case.backward:
        return lambda: function(*given)[0].block_until_ready()
    given.pop()
    return lambda: function(*given).block_until_ready()


def compile_seconds(case: Case) -> float:
    given = [jnp.array(array) for array in case.inputs()[:-1]]
    function = case.function(ops)
    start = time.perf_counter()
    jax.jit(lambda *operands: function(*operands))(*given).block_until_ready()
    return time.perf_counter() - start
