"""Imports, the choice of instruction set, and threads."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from spacy_nsr import native
from spacy_nsr.crf import (
    FactorGraph,
    chain_nll,
    gibbs_decode,
    map_decode,
    marginals,
    sample_rank_loss,
)
from spacy_nsr.threads import map_threads
from tests.crf import oracles
from tests.crf.gil import lets_python_run

WITHOUT_THE_EXTENSION = """
import sys
import spacy_nsr.crf as crf
assert not {"spacy", "spacy_nsr._native"} & set(sys.modules)
sys.modules["spacy_nsr._native"] = None
crf.map_decode(crf.FactorGraph([[0.0]], [], []))
"""

WITH_NUMPY_ALONE = """
import sys
import spacy_nsr.crf as crf
graph = crf.FactorGraph([[0.0, 1.0]], [], [])
crf.map_decode(graph), crf.gibbs_decode(graph), crf.marginals(graph)
assert crf.chain_nll(graph, [0]) > 1 and crf.sample_rank_loss(graph, [0]) > 0
assert not {"torch", "scipy"} & set(sys.modules)
"""


def test_arrays_need_neither_pytorch_nor_scipy():
    root = Path(native.__file__).parents[1]
    subprocess.run([sys.executable, "-c", WITH_NUMPY_ALONE], cwd=root, check=True)


def test_import_is_light_and_a_missing_extension_is_explained():
    root = Path(native.__file__).parents[1]
    command = [sys.executable, "-c", WITHOUT_THE_EXTENSION]
    errors = subprocess.run(command, cwd=root, capture_output=True, text=True).stderr
    assert "ImportError: The C++ kernel of spacy_nsr is not built" in errors


def test_the_variable_chooses_the_instruction_set(simd):
    assert native.kernels() is native.extension().supported[simd]


def test_the_default_is_the_widest_that_the_processor_has(monkeypatch):
    monkeypatch.delenv(native.SIMD_VARIABLE, raising=False)
    features = np._core._multiarray_umath.__cpu_features__
    supported = native.extension().supported
    expected = "avx2" if features["AVX2"] and features["FMA3"] else "portable"
    if features["AVX512_SKX"] and "avx512-emulated" not in supported:
        expected = "avx512-vnni" if features["AVX512VNNI"] else "avx512"
    assert native.kernels() is supported[expected]


def test_an_unavailable_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv(native.SIMD_VARIABLE, "mmx")
    with pytest.raises(ValueError, match=r"SPACY_NSR_SIMD is 'mmx'.*portable"):
        map_decode(FactorGraph([[0.0]], [], []))


def test_the_floating_point_mode_is_restored():
    gibbs_decode(FactorGraph([[0.0]], [], []))
    with pytest.raises(ValueError, match="no allowed labelling"):
        gibbs_decode(FactorGraph([[-np.inf]], [], []))
    assert np.float32(1e-30) * np.float32(1e-10) > 0


def test_results_do_not_depend_on_threads():
    def decode(graph):
        return gibbs_decode(graph, blocks=graph.edges, cycles=3).labels.tolist()

    graphs = list(oracles.small_graphs(oracles.loopy_edges))
    assert map_threads(decode, graphs, 3) == [decode(graph) for graph in graphs]


@pytest.mark.parametrize(
    "call",
    [
        lambda graph, _: map_decode(graph),
        lambda graph, _: gibbs_decode(graph, cycles=1, runs=1),
        lambda graph, _: marginals(graph),
        chain_nll,
        lambda graph, gold: sample_rank_loss(graph, gold, cycles=1),
    ],
    ids=["map_decode", "gibbs_decode", "marginals", "chain_nll", "sample_rank_loss"],
)
def test_the_kernel_releases_the_gil(call):
    n = 5000
    chain = np.column_stack([np.arange(n - 1), np.arange(1, n)])
    graph, gold = oracles.with_scores(np.random.default_rng(0), n, 9, chain), np.zeros(n, int)
    assert lets_python_run(lambda: call(graph, gold))


def test_the_check_for_the_gil_can_fail():
    assert not lets_python_run(lambda: sum(range(50_000)), within="builtins")
