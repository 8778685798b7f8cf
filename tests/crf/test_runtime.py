"""Imports, the choice of instruction set, and threads."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from spacy_nsr.crf import FactorGraph, gibbs_decode, map_decode, map_threads, native
from tests.crf import oracles

WITHOUT_THE_EXTENSION = """
import sys
import spacy_nsr.crf as crf
assert not {"spacy", "spacy_nsr.crf._kernel"} & set(sys.modules)
sys.modules["spacy_nsr.crf._kernel"] = None
crf.map_decode(crf.FactorGraph([[0.0]], [], []))
"""


def test_import_is_light_and_a_missing_extension_is_explained():
    root = Path(native.__file__).parents[2]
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
    if features["AVX512DQ"] and "avx512-emulated" not in supported:
        expected = "avx512"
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


def test_the_pool_is_bounded_and_does_not_outlive_the_call():
    pairs_meet = threading.Barrier(2, timeout=60)

    def meet(_):
        pairs_meet.wait()
        return threading.current_thread()

    workers = set(map_threads(meet, range(8), 2))
    assert len(workers) == 2
    assert not any(worker.is_alive() for worker in workers)


@pytest.mark.parametrize(("n_items", "n_threads"), [(3, 1), (1, 3)])
def test_one_thread_or_item_needs_no_pool(n_items, n_threads):
    workers = map_threads(lambda _: threading.current_thread(), range(n_items), n_threads)
    assert workers == [threading.current_thread()] * n_items


def test_a_workers_error_reaches_the_caller():
    graphs = [FactorGraph([[score]], [], []) for score in (0.0, np.nan, 0.0)]
    with pytest.raises(ValueError, match="holds nan"):
        map_threads(map_decode, graphs, 2)
