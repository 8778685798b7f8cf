import pytest

from spacy_nsr.evaluation import Evaluation, evaluate
from spacy_nsr.evaluation.mistakes import KINDS
from spacy_nsr.evaluation.predictions import Prediction
from tests.evaluation.builders import echo, random_corpus, tagged


def test_each_kind_of_mistake():
    gold = tagged("A/B-X B/B-X C D/B-X E/B-X F/B-Y G/? C")
    predicted = tagged("A/B-X B/B-Y C/B-X D E/B-X F/I-X G/B-X C/B-X")
    for entity, confidence in zip(predicted.ents, [1, 0.91, 0.5, 0.95, 1, 0.2], strict=True):
        entity._.nsr_confidence = confidence
    mistakes = Evaluation([Prediction(gold, predicted)]).mistakes
    assert {(m.kind, m.gold, m.predicted): n for m, n in mistakes.counts.items()} == {
        ("wrong_label", (("B", "X"),), ("B", "Y")): 1,
        ("spurious", (), ("C", "X")): 2,
        ("missed", (("D", "X"),), None): 1,
        ("wrong_edges", (("E", "X"), ("F", "Y")), ("E F", "X")): 1,
    }
    assert [(p, place.text) for p, _, place in mistakes.confident] == [(0.95, "E F"), (0.91, "B")]


@pytest.mark.parametrize("seed", range(3))
def test_the_mistakes_add_up_to_the_scores(seed):
    _, predicted, docs = random_corpus(seed)
    evaluation = evaluate(echo(), docs)
    missed, *wrong = map(evaluation.mistakes.total, KINDS)
    assert all(wrong) and sum(wrong) == evaluation.overall.predicted - evaluation.overall.correct
    assert missed == sum(
        set(tags[entity.start : entity.end]) == {"O"}
        for doc, tags in zip(docs, predicted, strict=True)
        for entity in doc.ents
    )


@pytest.mark.parametrize("seed", range(3))
def test_mapped_labels_score_as_rewritten_tags_do(seed):
    from seqeval.metrics import f1_score

    def rewritten(rows):
        return [["O" if "ART" in t else t.replace("PER", "LOC") for t in row] for row in rows]

    gold, predicted, docs = random_corpus(seed)
    evaluation = evaluate(echo(), docs, label_map={"PER": "LOC"}, labels=["PER"])
    assert list(evaluation.per_type) == ["LOC"]
    assert evaluation.overall.f1 == pytest.approx(f1_score(rewritten(gold), rewritten(predicted)))
