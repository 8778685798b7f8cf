"""A component with hints, covers and least confidences, set by hand."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import spacy
from spacy.tokens import Span

from spacy_nsr.crf import FactorGraph, map_decode, marginals
from spacy_nsr.ml import model
from spacy_nsr.pipeline import tagger
from spacy_nsr.pipeline.cover import Cover
from spacy_nsr.pipeline.hints import Hint, NameList, UpstreamSpans
from spacy_nsr.pipeline.learnt import Tuning
from spacy_nsr.pipeline.tagger import VIEWS
from tests.support import sample_docs, sample_examples, spans

pytestmark = pytest.mark.filterwarnings("ignore:.*several windows")

NAMES = NameList([["the", "plan"], ["plan"], ["said"]], ignore_case=True)
COVERS = [Cover("NAME", ["PER", "ORG"], 0.05), Cover("LOC", ["LOC"], 0.2)]
TUNING = Tuning([Hint(NAMES, ["ORG"], 1000.0)], {"PER": 0.9}, COVERS)


@pytest.fixture
def nlp(load_trained):
    return load_trained(precision="float32")


@pytest.fixture
def pipe(nlp):
    return nlp.get_pipe("nsr_ner")


@pytest.fixture
def texts(nlp):
    return ["", *(doc.text for doc in sample_docs("test", nlp)[:6]), "\n", "Torvin", "Quill", ""]


def tune(pipe, tuning):
    pipe.learnt = pipe.learnt.with_tuning(tuning)


def output(docs):
    return [(spans(d), [(s.start, s.end, s.label_) for s in d.spans["nsr_cover"]]) for d in docs]


def test_a_hint_adds_its_weight_to_the_tags_of_its_outermost_spans(nlp, pipe):
    doc = nlp.make_doc("Bo said that THE plan was a very old plan")
    doc.spans["mine"] = [Span(doc, 6, 9, "X"), Span(doc, 6, 9, "X"), Span(doc, 0, 1, "Y")]
    before = pipe.factor_graph(doc).unary
    exact = NameList([["bo"], ["was"]], ignore_case=False)
    hints = [
        (NAMES, ["ORG", "LOC"], 3),
        (UpstreamSpans("mine", "X"), ["PER"], 2),
        (exact, ["PER"], 1),
    ]
    tune(pipe, Tuning([Hint(*hint) for hint in hints]))
    added = np.nan_to_num(pipe.factor_graph(doc).unary) - np.nan_to_num(before)
    listed = [(1, "S"), (3, "B"), (4, "E"), (9, "S")]
    assert {(i, pipe.tags[tag]): round(added[i, tag]) for i, tag in np.argwhere(added)} == {
        **{(i, f"{place}-{label}"): 3 for i, place in listed for label in ("ORG", "LOC")},
        **{(6, "B-PER"): 2, (7, "I-PER"): 2, (8, "E-PER"): 2, (5, "S-PER"): 1},
    }
    with pytest.raises(ValueError, match=r"doc.spans\['mine'\], which this Doc lacks"):
        nlp("Bo")


def test_marginals_are_those_of_the_public_kernel(simd, nlp, pipe, texts):
    tune(pipe, TUNING)
    doc = nlp.make_doc(texts[1])
    graph, (temperature, _) = pipe.factor_graph(doc), VIEWS[-1]
    tags, n = map_decode(graph).labels, graph.n_transitions
    unary, degrees = graph.unary.copy(), np.bincount(graph.skip_edges.ravel())
    for (a, b), table in zip(graph.skip_edges, graph.pairwise[n:], strict=True):
        unary[a] += table[:, tags[b]] / degrees[a]
        unary[b] += table[tags[a]] / degrees[b]
    chain = FactorGraph(unary, graph.edges[:n], graph.pairwise[:n])
    nodes = marginals(chain, temperature=temperature).nodes
    expected = [nodes[:, [tag[2:] in c.labels for tag in pipe.tags]].sum(axis=1) for c in COVERS]
    np.testing.assert_allclose(
        pipe.tagger.search([doc]).marginals.T, expected, rtol=0.01, atol=1e-6
    )


def test_the_engine_agrees_with_pytorch_across_windows(nlp, pipe, texts, monkeypatch):
    monkeypatch.setattr(model, "MAX_WINDOW_EDGES", 300)
    monkeypatch.setattr(tagger, "_MAX_ENGINE_PART", 700)
    tune(pipe, TUNING)
    docs = list(map(nlp.make_doc, [*texts, "\n".join(texts * 3)]))
    ours = pipe.tagger.search(docs)
    theirs = replace(pipe.tagger, engine=None).search(docs)
    np.testing.assert_array_equal(ours[:4], theirs[:4])
    np.testing.assert_allclose(ours.marginals, theirs.marginals, atol=0.01)
    assert "said" in {docs[-1][i].text for i in ours.starts[ours.docs == len(texts)]}


def test_the_cover_is_the_runs_over_the_threshold_and_changes_no_entity(nlp, pipe, texts):
    plain = list(nlp.pipe(texts))
    assert not any(doc.spans for doc in plain)
    tune(pipe, Tuning(covers=COVERS))
    found = output(nlp.pipe(texts))
    assert found == output(map(nlp, texts))
    assert [ents for ents, _ in found] == list(map(spans, plain))
    for text, (_, cover) in zip(texts, found, strict=True):
        expected = []
        for i, row in enumerate(pipe.tagger.search([nlp.make_doc(text)]).marginals):
            for wanted in (c for c, p in zip(COVERS, row, strict=True) if p >= c.threshold):
                run = next((r for r in expected if r[1:] == [i, wanted.label]), None)
                if run:
                    run[1] += 1
                else:
                    expected.append([i, i + 1, wanted.label])
        assert cover == sorted(map(tuple, expected))
    assert sum(len(cover) for _, cover in found) > 20


def test_the_cover_holds_a_line_break_but_not_a_blank_line(nlp, pipe):
    tune(pipe, Tuning(covers=[Cover("PER", ["PER"], 1e-30)]))
    doc = nlp("\nAna\nReis\n\nBo \n")
    assert [span.text for span in doc.spans["nsr_cover"]] == ["Ana\nReis", "Bo"]


def test_the_cover_holds_the_quotes_inside_a_name(nlp, pipe):
    tune(pipe, Tuning(covers=[Cover("PER", ["PER"], 0.99)]))
    doc = nlp.make_doc('"Ana ("Nita") Reis", (Tom) Bo, "Cy"')
    doc.ents = [Span(doc, token.i, token.i + 1, "PER") for token in doc if token.is_alpha]
    covered = [span.text for span in nlp(doc).spans["nsr_cover"]]
    assert covered == ['Ana ("Nita") Reis', "(Tom) Bo", "Cy"]


def test_a_least_confidence_holds_for_its_label_alone(nlp, pipe, texts):
    before = [(e.label_, e._.nsr_confidence) for doc in nlp.pipe(texts) for e in doc.ents]
    least = float(np.median([confidence for label, confidence in before if label == "PER"]))
    tune(pipe, Tuning(least_confidences={"PER": least}))
    after = [(e.label_, e._.nsr_confidence) for doc in nlp.pipe(texts) for e in doc.ents]
    assert after == [(label, p) for label, p in before if label != "PER" or p >= least] != before


def test_tuning_is_saved_and_sent_to_other_processes(nlp, pipe, texts, load_trained, tmp_path):
    tune(pipe, TUNING)
    expected = output(nlp.pipe(texts))
    nlp.to_disk(tmp_path)
    copies = spacy.load(tmp_path, config=nlp.config), pickle.loads(pickle.dumps(nlp))
    for copy in *copies, load_trained(precision="float32").from_bytes(nlp.to_bytes()):
        assert output(copy.pipe(texts)) == expected
    assert output(nlp.pipe(texts, n_process=2, batch_size=3)) == expected

    file = tmp_path / "nsr_ner" / "tuning.json"
    file.write_text(file.read_text().replace("0.05", "0.5"))
    with pytest.raises(ValueError, match=r"tuning\.json: it is missing, truncated or damaged"):
        spacy.load(tmp_path)
    load_trained().to_disk(tmp_path)
    assert not file.exists() and not pipe.from_disk(file.parent).learnt.tuning


@pytest.mark.parametrize("change", ["update", "add_label"])
def test_a_change_of_the_model_drops_the_tuning_aloud(nlp, pipe, change):
    tune(pipe, TUNING)
    with pytest.warns(UserWarning, match="Tune it again"):
        getattr(pipe, change)(sample_examples("dev", nlp)[:1] if change == "update" else "NEW")
    assert not pipe.learnt.tuning
