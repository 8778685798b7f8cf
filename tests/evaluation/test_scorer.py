"""Training, `spacy evaluate` and `evaluate` give one score, and calibration agrees with it."""

import numpy as np
import pytest
import srsly
from scipy.stats import binomtest
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example

import spacy_nsr
from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import Counts, evaluate, f1_interval, make_judge, score
from spacy_nsr.evaluation.scorer import score_entities
from tests.evaluation.builders import VOCAB, echo, random_corpus, ruler, tagged


def counts_by_every_way(nlp, gold):
    """Asserts that the scorer, the judge and `evaluate` agree on plain strings."""
    examples = [Example(nlp(doc.text), doc) for doc in gold]
    counts = score(examples).overall
    assert evaluate(nlp, gold, raw_text=True).overall == counts
    verdicts = [make_judge(eg)(e.start, e.end, e.label_) for eg in examples for e in eg.x.ents]
    assert verdicts.count(True) == counts.correct
    assert verdicts.count(False) == counts.predicted - counts.correct
    return counts


def test_on_plain_data_the_scores_are_spacys():
    nlp = echo()
    examples = [Example(nlp(doc.copy()), doc) for doc in random_corpus(0)[2]]
    ours, theirs = score_entities(examples), get_ner_prf(examples)
    for label, figures in theirs.pop("ents_per_type").items():
        assert ours["ents_per_type"].pop(label) == pytest.approx(figures)
    assert ours.pop("ents_per_type") == {}
    assert ours == pytest.approx(theirs)
    unannotated = [Example(nlp("O"), nlp.make_doc("O"))]
    assert score_entities(unannotated) == get_ner_prf(unannotated)


@pytest.mark.filterwarnings("ignore:.*lost to tokenisation")
def test_gold_that_splits_a_token_is_missed(tmp_path):
    spans = [{"start": 0, "end": 3, "label": "PER"}, {"start": 11, "end": 15, "label": "LOC"}]
    srsly.write_jsonl(tmp_path / "gold.jsonl", [{"text": "Ann went toOslo", "spans": spans}])
    nlp = ruler(Ann="PER")
    gold = list(read_docs(tmp_path / "gold.jsonl", nlp))
    assert counts_by_every_way(nlp, gold) == Counts(1, 1, 2)
    assert counts_by_every_way(ruler(Ann="PER", toOslo="LOC"), gold) == Counts(1, 2, 2)
    assert not score([Example(nlp(gold[0].text), gold[0])]).is_partial


def test_part_of_a_gold_token_is_not_the_token():
    assert counts_by_every_way(ruler(New="LOC"), [tagged("New-York/B-LOC")]) == Counts(0, 1, 1)


def test_whitespace_at_an_edge_does_not_count():
    words, tags = (
        ["\n", "Ann", "\n", "met", " ", "Bo"],
        ["B-PER", "I-PER", "I-PER", "O", "B-X", "O"],
    )
    gold = Doc(VOCAB, words=words, spaces=[False, False, False, True, False, False], ents=tags)
    assert counts_by_every_way(ruler(Ann="PER"), [gold]) == Counts(1, 1, 1)


def test_an_example_may_differ_from_its_gold_in_whitespace():
    example = Example(ruler(Bo="PER")("Ann,  Bo!"), tagged("Ann/B-PER , Bo/B-PER !"))
    assert score([example]).overall == Counts(1, 1, 2)
    assert make_judge(example)(3, 4, "PER") is True


def test_yes_or_no_answers_judge_what_they_can_and_the_scores_say_so():
    gold = tagged("Ann/B-PER met/? Bo/? and/? Cy/B-PER Li/? in/? Oslo/?")
    gold.spans["incorrect_spans"] = [Span(gold, 2, 3, "ORG"), Span(gold, 7, 8, "PER")]
    nlp = ruler(**{"Ann": "PER", "Bo": "ORG", "Cy Li": "PER", "Oslo": "LOC"})
    assert counts_by_every_way(nlp, [gold]) == Counts(1, 3, 2)
    with pytest.warns(UserWarning, match="6 of 8 tokens without annotation"):
        assert score_entities([Example(nlp(gold.text), gold)])["ents_unannotated"] == 0.75


def test_a_document_with_no_annotation_is_left_out_whole():
    scores = evaluate(ruler(Ann="PER"), [tagged("Ann/B-PER sang"), tagged("Ann/? sang/?")])
    assert (scores.overall, scores.n_ignored, scores.caveat) == (Counts(1, 1, 1), 1, None)


def test_other_components_labels_count_only_if_the_data_has_them():
    nlp = spacy_nsr.load("en_nsr")
    patterns = [{"label": "VERB", "pattern": "joined"}, {"label": "MAIL", "pattern": "a@b.org"}]
    nlp.add_pipe("entity_ruler", config={"overwrite_ents": True}).add_patterns(patterns)
    gold = tagged("Maria/B-PERSON Okafor/I-PERSON joined Siemens as a@b.org/B-MAIL .")
    assert [ent.label_ for ent in nlp(gold.text).ents] == ["PERSON", "VERB", "ORG", "MAIL"]
    expected = Counts(2, 3, 2)  # The recognizer's own ORG is an error.
    assert evaluate(nlp, [gold]).overall == expected
    example = Example(nlp(gold.text), gold)
    assert nlp.get_pipe("nsr_ner").score([example])["ents_f"] == expected.f1
    assert score([example], only=["ORG", "VERB"]).overall == Counts(0, 2, 0)


@pytest.mark.parametrize("n_docs", [3, 30])
def test_the_interval_covers_the_true_score(n_docs):
    rng = np.random.default_rng(0)

    def draw():
        rights = rng.binomial(25, rng.beta(15, 5, n_docs))  # Some documents are harder.
        return [Counts(right, right, 25) for right in rights]

    truth = Counts(75, 75, 100).f1
    low, high = np.array([f1_interval(draw()) for _ in range(200)]).T
    assert 0.87 < np.mean((low < truth) & (truth < high)) < 0.995


@pytest.mark.parametrize("right, wrong", [(5, 0), (0, 4), (7, 3)])
def test_the_interval_of_one_document_is_wilsons(right, wrong):
    shares = binomtest(right, right + wrong).proportion_ci(method="wilson")
    expected = [2 * share / (1 + share) for share in shares]
    assert f1_interval([Counts(right, right + wrong, right)]) == pytest.approx(expected, abs=1e-6)
