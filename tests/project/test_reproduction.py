"""The runs behind the documented tables, and the arithmetic of those tables."""

import json

import pytest
from spacy.util import load_model_from_config

from benchmarks import accuracy, few_labels, measuring, paper_tables, scoring
from benchmarks.runs import RUNS
from spacy_nsr.config import load_config
from spacy_nsr.evaluation.reliability import reliability
from spacy_nsr.pipeline.objectives import ChainLikelihood
from tests.support import ROOT


def component(name):
    config = load_config(RUNS[name].system, RUNS[name].overrides)
    return load_model_from_config(config, auto_fill=True).get_pipe("nsr_ner")


@pytest.mark.parametrize(
    ("name", "skips", "context", "likelihood"),
    [
        ("en-paper-baseline", False, False, True),
        ("en-paper-skips", True, False, False),
        ("en-paper-context", False, True, True),
        ("en-paper-full", True, True, False),
        ("bc5cdr-nsr", True, True, False),
        ("bc5cdr-nsr-wide-chain", False, True, True),
        ("nl-chain-likelihood", False, True, True),
        ("nl-chain-samplerank", False, True, False),
        ("en-no-context", True, False, False),
        ("nl-contextual-chain", False, True, True),
    ],
)
def test_a_run_is_the_system_that_its_row_names(name, skips, context, likelihood):
    if "contextual" in name:
        pytest.importorskip("spacy_transformers")
    pipe = component(f"{name}-0")
    assert (pipe.skip_edges is not None) == skips
    assert bool(pipe.model.get_ref("heads").attrs["sizes"]["transition_width"]) == context
    assert isinstance(pipe.objective, ChainLikelihood) == likelihood


def test_the_gain_pools_the_seeds_counts():
    def runs(*correct):
        return [{"test_documents": [[n, 10, 10]] * 20} for n in correct]

    assert paper_tables.gain(runs(8, 9), runs(9, 10)) == "+10.00 (p < 0.001)"
    assert paper_tables.gain(runs(8, 9), runs(9)) == ""


def test_the_gain_on_repeated_names_is_between_the_means():
    def runs(*scores):
        return [{"test": {"repeated_f1": score}} for score in scores]

    assert paper_tables.repeated_gain(runs(0.8, 0.9), runs(0.9, 0.84)) == "+2.00"
    assert paper_tables.repeated_gain(runs(0.9), runs(0.89999)) == "+0.00"
    assert paper_tables.repeated_gain(runs(0.8, 0.9), runs(0.9)) == ""


def test_the_worst_fifth_passes_over_those_with_few_entities():
    confidences = [0.05] * 10 + [0.65] * 30 + [0.75] * 30 + [0.95] * 50
    correct = [True] * 10 + [True] * 30 + [False] * 30 + [True] * 50
    assert scoring.worst_fifth(reliability(confidences, correct)) == pytest.approx(0.2)


def test_a_result_replaces_the_one_of_its_name_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "RESULTS", tmp_path / "results.jsonl")
    measuring.RESULTS.touch()
    for name, f1 in (("b", 0.1), ("a", 0.2), ("b", 0.3)):
        measuring.record(name, {"f1": f1})
    lines = map(json.loads, measuring.RESULTS.read_text().splitlines())
    assert [(line["name"], line["f1"]) for line in lines] == [("a", 0.2), ("b", 0.3)]


def test_each_recorded_result_is_of_the_run_that_has_its_name():
    results = [r for name, r in measuring.recorded().items() if name.startswith("accuracy-")]
    assert results
    for result in results:
        run = RUNS[result["name"].removeprefix("accuracy-")]
        keys = "system", "vectors", "overrides", "seed"
        assert all(result[key] == getattr(run, key) for key in keys)


@pytest.mark.parametrize(
    ("page", "table"),
    [
        ("benchmarks.md", accuracy.table),
        ("benchmarks.md", accuracy.skip_table),
        ("benchmarks.md", accuracy.search_table),
        ("few-labels.md", few_labels.table),
        *(("results.md", t) for t in paper_tables.TABLES.values()),
    ],
)
def test_the_docs_show_the_recorded_results(page, table):
    text = (ROOT / "docs" / page).read_text(encoding="utf8")
    assert all(f"| {' | '.join(row)} |" in text for row in table())
