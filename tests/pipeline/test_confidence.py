import warnings
from dataclasses import replace

import numpy as np
import pytest
import spacy
from scipy.special import expit, softmax
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

from spacy_nsr.crf import FactorGraph
from spacy_nsr.crf.arrays import host_graph
from spacy_nsr.native import kernels
from spacy_nsr.pipeline.tagger import VIEWS
from spacy_nsr.training.calibration import fit_logistic
from tests.crf import oracles
from tests.support import make_doc, sample_docs, sample_examples, tiny_nlp, train


def confidences(doc):
    return [ent._.nsr_confidence for ent in doc.ents]


@pytest.fixture
def doc(trained_nlp):
    return trained_nlp(sample_docs("test", trained_nlp)[0].text)


@pytest.mark.parametrize("loopy", [False, True])
@pytest.mark.parametrize(("last", "n_skip_edges"), [(".", 0), ("Jaseby", 1)])
def test_the_evidence_is_the_spans_marginal(load_trained, last, n_skip_edges, loopy):
    nlp = load_trained(precision="float32")
    pipe = nlp.get_pipe("nsr_ner")
    pipe.learnt = replace(pipe.learnt, loopy_confidence=loopy)
    starts = [True, False, False, last != "."]
    doc = Doc(nlp.vocab, words=["at", "Jaseby", "Holdings", last], sent_starts=starts)
    graph, found = pipe.factor_graph(doc), pipe.tagger.search([doc])
    assert len(graph.skip_edges) == n_skip_edges
    tags = oracles.all_labellings(graph)
    # Which name the tiny model sees in these words follows the rounding in its training.
    best = tags[oracles.score(graph, tags).argmax()]
    start, end, label = found.starts[0], found.ends[0], pipe.labels[found.labels[0]]
    prefixes = "S" if end - start == 1 else "B" + "I" * (end - start - 2) + "E"
    assert [pipe.tags[tag] for tag in best[:end]] == ["O"] * start + [
        f"{prefix}-{label}" for prefix in prefixes
    ]
    if n_skip_edges and not loopy:  # Other sentences keep their decoded tags.
        tags = tags[tags[:, 3] == best[3]]
    has_span = (tags[:, start:end] == best[start:end]).all(axis=1)
    exact = [softmax(oracles.score(graph, tags) / t)[has_span].sum() for t, _ in VIEWS]
    np.testing.assert_allclose(expit(found.evidence[0, :2]), exact, atol=1e-3)


def test_a_clear_mention_raises_the_confidence_of_a_linked_one(trained_nlp):
    text = "Opinions on Torvin remain divided . Mr {} said that the plan was ready ."
    docs = [trained_nlp.make_doc(text.format(name)) for name in ("Kelsab", "Torvin")]
    alone, linked = (
        trained_nlp.get_pipe("nsr_ner").tagger.search([doc]).evidence[0] for doc in docs
    )
    assert linked[0] > alone[0] + np.log(20)
    alone, linked = (confidences(doc)[0] for doc in trained_nlp.pipe(docs))
    assert linked > alone


# Format 1 divides a link by the root of the product of its two ends' counts of links.
@pytest.mark.parametrize(("loopy", "shared"), [(False, 4 / 4), (True, 4 / np.sqrt(4 * 1))])
def test_many_links_weigh_as_one_in_the_second_view(simd, loopy, shared):
    agree = np.tile([[0.0, 0.0], [0.0, 1.0]], (4, 1, 1))
    graph = FactorGraph([[0, 0]] + [[0, 50]] * 4, [[0, k] for k in range(1, 5)], agree)
    settings = np.full(5, -1), None, 9, np.zeros(2, "f"), [(1.0, False), (1.0, True)], loopy
    _, evidence, _ = kernels().find_spans(host_graph(graph), 0, *settings, None)
    np.testing.assert_allclose(evidence[:2], expit([4, shared]), atol=1e-4)


def test_no_decoded_span_is_given_long_odds_against(trained_nlp):
    """Belief propagation can settle on another answer than the decoder's. The evidence cannot."""
    docs = [trained_nlp.make_doc(doc.text.title()) for doc in sample_docs("train", trained_nlp)]
    evidence = trained_nlp.get_pipe("nsr_ner").tagger.search(docs).evidence
    assert len(evidence) > 1000 and expit(evidence[:, 0]).min() > 0.02


def test_a_name_counts_as_seen_only_with_its_label(load_trained):
    nlp = load_trained()
    pipe = nlp.get_pipe("nsr_ner")

    def is_seen():
        found = pipe.tagger.search([nlp.make_doc("Mr Quill said that the plan was ready .")])
        return found.evidence[0, 2]

    for tag, expected in (("B-LOC", 0), ("B-PER", 1)):
        gold = make_doc(nlp, f"QUILL/{tag} spoke")
        pipe.update([Example(nlp.make_doc(gold.text), gold)])
        assert is_seen() == expected
    pipe.from_bytes(pipe.to_bytes())
    assert is_seen()


def test_confidences_survive_saving_and_joining(doc):
    expected, vocab = confidences(doc), spacy.blank("en").vocab
    assert expected and all(type(c) is float and 0 < c < 1 for c in expected)
    assert confidences(Doc(vocab).from_bytes(doc.to_bytes())) == expected
    data = DocBin(docs=[doc], store_user_data=True).to_bytes()
    assert confidences(next(DocBin().from_bytes(data).get_docs(vocab))) == expected
    assert confidences(Doc(vocab).from_json(doc.to_json(["nsr_confidence"]))) == expected
    assert confidences(Doc.from_docs([doc, doc])) == expected * 2


def test_other_spans_have_none(doc):
    ent = doc.ents[0]
    assert Span(doc, ent.start, ent.end, "OTHER")._.nsr_confidence is None
    assert Span(doc, ent.start, ent.end + 1, ent.label_)._.nsr_confidence is None


def test_min_confidence_drops_exactly_the_less_sure(doc, load_trained):
    threshold = max(confidences(doc))
    kept = confidences(load_trained(min_confidence=threshold)(doc.text))
    assert kept == [c for c in confidences(doc) if c >= threshold] != confidences(doc)


def test_an_uncalibrated_model_warns_once():
    nlp = tiny_nlp()
    train(nlp, sample_examples("dev", nlp)[:4], epochs=1)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        nlp("One")
        nlp("Two")
    assert ["not calibrated" in str(warning.message) for warning in caught] == [True]


def test_scoring_changes_nothing(trained_nlp):
    before = trained_nlp.get_pipe("nsr_ner").to_bytes(exclude=["vocab"])
    trained_nlp.evaluate(sample_examples("test", trained_nlp))
    assert trained_nlp.get_pipe("nsr_ner").to_bytes(exclude=["vocab"]) == before


def test_calibration_recovers_a_known_logistic_model():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(20_000, 3))
    right = rng.random(20_000) < expit(evidence @ [2, 0, 1] + 0.5)
    np.testing.assert_allclose(fit_logistic(evidence, right), [2, 0, 1, 0.5], atol=0.08)


def test_more_evidence_never_lowers_the_confidence():
    evidence = np.random.default_rng(0).normal(size=(500, 2))
    weights = fit_logistic(evidence, evidence[:, 0] > evidence[:, 1])
    assert weights[0] > 1 and weights[1] == 0


def test_data_with_no_mistakes_leaves_doubtful_spans_doubtful():
    evidence = np.random.default_rng(0).uniform(3, 10, size=(300, 3))
    *weights, bias = fit_logistic(evidence, np.ones(300, dtype=bool))
    assert expit(bias) < 0.7 < 0.99 < expit(5 * sum(weights) + bias)
