import pytest
import spacy
from seqeval.metrics import classification_report
from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_nsr.evaluation import Counts, evaluate
from tests.evaluation.builders import VOCAB, echo, random_corpus, ruler, tagged


@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_seqevals(seed):
    gold, predicted, docs = random_corpus(seed)
    expected = classification_report(gold, predicted, output_dict=True)
    scores = evaluate(echo(), docs).to_json()

    ours = {
        label: [s["p"], s["r"], s["f"], s["gold"]] for label, s in scores["ents_per_type"].items()
    }
    ours["micro avg"] = [
        scores["ents_p"],
        scores["ents_r"],
        scores["ents_f"],
        scores["counts"]["gold"],
    ]
    assert set(ours) == set(expected) - {"macro avg", "weighted avg"}
    for label, figures in ours.items():
        assert figures == pytest.approx(list(expected[label].values()))
    assert 0.1 < scores["ents_f"] < 0.9


@pytest.mark.parametrize("raw_text", [False, True])
def test_the_pipeline_never_sees_gold_entities_and_gold_is_not_changed(raw_text):
    doc = tagged("Ann/B-PER left Oslo/B-LOC")
    before = doc.to_bytes()
    assert evaluate(ruler(left="ORG"), [doc], raw_text).overall == Counts(0, 1, 2)
    assert doc.to_bytes() == before


@Language.component("test_label_sentence_starts")
def label_sentence_starts(doc):
    doc.ents = [Span(doc, t.i, t.i + 1, "START") for t in doc if t.is_sent_start]
    return doc


def test_gold_tokens_and_sentences_are_given_unless_raw_text():
    nlp = spacy.blank("en")
    nlp.add_pipe("test_label_sentence_starts")
    doc = tagged("New-York/B-START slept | Ann/B-START woke")
    assert evaluate(nlp, [doc]).overall == Counts(2, 2, 2)
    # "New" is not widened to the gold token "New-York".
    assert evaluate(nlp, [doc], raw_text=True).overall == Counts(0, 1, 2)


def test_text_that_the_pipeline_tokenised_is_labelled_as_by_nlp_of_text():
    nlp = ruler(not_used="X")
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "NO", "pattern": [{"NORM": "not"}]}])
    assert evaluate(nlp, [nlp("I can't")]).overall == Counts(1, 1, 1)


def test_a_pipeline_may_merge_tokens():
    nlp = ruler(**{"New York": "LOC", "Ann": "PER"})
    nlp.add_pipe("merge_entities")
    assert evaluate(nlp, [tagged("New/B-LOC York/I-LOC met Ann/B-PER")]).overall == Counts(2, 2, 2)


def test_predictions_on_unknown_tokens_are_reported_but_not_errors():
    nlp = ruler(**{"Bo Li": "PER", "Ann": "PER", "met": "ORG"})
    evaluation = evaluate(nlp, [tagged("Ann/B-PER met Bo/? Li")])
    assert evaluation.overall == Counts(1, 2, 1)
    assert (evaluation.n_ignored, evaluation.n_unknown_tokens) == (1, 1)


def test_blocked_tokens_are_unknown_and_unannotated_whitespace_is_not():
    doc = Doc(VOCAB, words=["Ann", "\n", "Bo", "Cy"], spaces=[False, False, True, False])
    doc.set_ents([], outside=[doc[0:1], doc[2:3]], blocked=[doc[3:4]], default="missing")
    evaluation = evaluate(ruler(**{"Ann\nBo": "PER", "Cy": "PER"}), [doc])
    assert (evaluation.overall, evaluation.n_ignored) == (Counts(0, 1, 0), 1)


def test_repeated_and_single_mentions_are_scored_apart():
    doc = tagged("Ann/B-PER Lee/I-PER met Bo/B-PER in Oslo/B-LOC | Lee/B-PER left")
    evaluation = evaluate(ruler(Lee="PER", Bo="PER"), [doc, tagged("Oslo/B-LOC")])
    assert evaluation.repeated == Counts(1, 2, 2)
    assert evaluation.single == Counts(1, 1, 3)
    assert evaluation.per_document == [Counts(2, 3, 4), Counts(0, 0, 1)]


def test_inconsistent_names_are_counted_on_both_sides():
    doc = tagged("Jordan/B-PER left Jordan/B-LOC")
    scores = evaluate(ruler(Jordan="PER"), [doc]).to_json()
    assert scores["inconsistent_names"] == {"predicted": 0, "gold": 1}
    assert scores["confidence"] is None


def test_empty_documents_and_no_entities_score_zero():
    scores = evaluate(ruler(Ann="PER"), [Doc(VOCAB), tagged("all quiet")]).to_json()
    assert (scores["ents_p"], scores["ents_r"], scores["ents_f"]) == (0, 0, 0)


@pytest.mark.parametrize("docs", [[], [Doc(VOCAB, words=["Ann"])]])
def test_gold_without_annotation_is_refused(docs):
    with pytest.raises(ValueError, match="no entity annotation"):
        evaluate(ruler(Ann="PER"), docs)


def test_a_tokenizer_that_changes_the_text_is_refused():
    nlp = spacy.blank("en")
    nlp.tokenizer = lambda text: Doc(nlp.vocab, words=text.split()[1:])
    with pytest.raises(ValueError, match="changed the text"):
        evaluate(nlp, [tagged("so Ann/B-PER")], raw_text=True)
