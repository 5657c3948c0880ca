"""NVIDIA's assembler accepts our PTX. It needs no GPU."""

import re
import subprocess

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass
from tensorglass.glass.cli import main
from tensorglass.graph.registry import all_ops
from tensorglass.jit.gpu import ptx, sweep
from tensorglass.runtime.gpu import formulas, listing

PTXAS = ptx.toolkit_file("bin/ptxas")
pytestmark = pytest.mark.skipif(PTXAS is None, reason="needs ptxas: pip install nvidia-cuda-nvcc-cu12")


def assert_assembles(text, folder):
    (folder / "all.ptx").write_text(text)
    done = subprocess.run([PTXAS, "-arch", "sm_90", "all.ptx"], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def sources_for(definition):
    """The kernel of an op for each of three dtypes that it takes and can be traced in."""
    signature = definition.signature
    for dtype in (tf.float32, tf.int32, tf.bool):
        typical = {"type": dtype, "int": 2}
        attrs = signature.defaults | {
            name: typical[attr.kind]
            for name, attr in signature.attrs.items()
            if attr.kind == "type" or (name not in signature.defaults and attr.kind in typical)
        }
        allowed = definition._types.get("dtype" if "dtype" in attrs else "T")
        if allowed is None or not allowed.allowed or dtype in allowed.allowed:
            try:
                yield listing.source_of(definition, attrs)
            except ValueError:
                continue


def one_module(sources):
    """Many kernels under different names, since starting LLVM or ptxas takes longer than a small kernel."""
    declarations = {
        line for source in sources for line in source.splitlines() if line.startswith(("declare", "!"))
    }
    bodies = [
        source[: source.index("\n}") + 2].replace("@sweep(", f"@k{i}(") for i, source in enumerate(sources)
    ]
    return "\n".join([*bodies, *sorted(declarations)])


def test_every_traceable_op_assembles(tmp_path):
    ops = [op for op in all_ops().values() if formulas.formula_op(op) or op.name in formulas.DISTRIBUTIONS]
    by_op = {op.name: list(sources_for(op)) for op in ops}
    untraceable = {name for name, sources in by_op.items() if not sources}
    assert len(by_op) - len(untraceable) > 140 and not any("Apply" in name for name in untraceable)
    sources = sorted({source for sources in by_op.values() for source in sources})
    text = ptx.assemble(one_module(sources))
    assert text.count(".entry") == len(sources) and ".extern" not in text
    assert_assembles(text, tmp_path)


def test_a_strided_kernel_assembles(tmp_path):
    formula = formulas.formula_of(all_ops()["SelectV2"], {"T": tf.int8})
    inputs = (
        (sweep.Kind.NUMBER, np.dtype(bool)),
        (sweep.Kind.ARRAY, np.dtype("i1")),
        (sweep.Kind.NUMBER, np.dtype("i1")),
    )
    text = ptx.assemble(sweep.source(formula, inputs, 3))
    assert re.findall(r"\.param \.\w(\d+)", text) == ["64"] * 3 + ["8"] + ["64"] * 4 + ["8"] + ["64"] * 4
    assert_assembles(text, tmp_path)


def test_where_emits_the_ptx_of_a_patch(capsys, tmp_path):
    def emitted(name):
        assert main(["where", name, "--emit", "ptx"]) == 0
        return capsys.readouterr().out

    def with_tanh(var, accum, accum_update, lr, rho, epsilon, grad):
        accum[...] = accum * rho + grad**2 * (1 - rho)
        var -= lr * np.tanh(grad * glass.rsqrt(accum + epsilon))

    stock = emitted("ApplyAdadelta")
    with glass.patch("ApplyAdadelta", with_tanh):
        patched = emitted("ResourceSparseApplyAdadelta")
    assert (stock.count("st.global"), patched.count("st.global")) == (3, 2)
    # Each step is rounded as it is on the CPU: neither LLVM nor ptxas may approximate or contract it.
    assert set(re.findall(r"(?:add|sub|mul|fma|div|rcp|sqrt)\.(\w*)\.?f32", stock)) == {"rn"}
    assert_assembles(patched, tmp_path)
