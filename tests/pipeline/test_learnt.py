import numpy as np
import pytest
import spacy

from spacy_nsr.pipeline.learnt import Learnt, Tuning
from tests.support import make_doc

ENTITIES = make_doc(spacy.blank("en"), "in Zed/B-LOC -/I-LOC Vale/I-LOC or Ash/B-LOC").ents


@pytest.mark.parametrize("width", [np.uint32, np.uint64], ids=["new", "format 1"])
def test_a_name_is_seen_with_its_label_in_any_case_and_spacing(width):
    before = Learnt(seen_names=np.array([7, 2**32 - 1], dtype=width))
    after = before.with_update(ENTITIES).with_update(ENTITIES)
    names = [("LOC", "ZED-VALE"), ("PER", "Zed - Vale"), ("LOC", "Zed"), ("LOC", "ash")]
    assert after.has_seen(names).tolist() == [True, False, False, True]
    assert not before.has_seen(names).any()
    assert (len(after.seen_names), after.seen_names.dtype) == (4, width)


@pytest.mark.parametrize(
    ("change", "is_trained", "keeps_sentence_rule"),
    [
        (lambda learnt: learnt.with_labels(["LOC", "PER"]), True, True),
        (lambda learnt: learnt.with_changed_weights(), True, True),
        (lambda learnt: learnt.with_update([]), True, False),
        (lambda learnt: learnt.with_new_weights(None), False, False),
    ],
)
def test_every_change_outdates_the_calibration_and_the_tuning(
    change, is_trained, keeps_sentence_rule
):
    learnt = Learnt(
        ("LOC",),
        is_trained=True,
        calibration=[1, 0, 0, 0],
        tuning=Tuning(least_confidences={"LOC": 0.5}),
        loopy_confidence=True,
        guessed_starts_bind=True,
    )
    with pytest.warns(UserWarning, match="Tune it again"):
        new = change(learnt)
    assert (new.calibration, new.tuning, new.loopy_confidence) == (None, Tuning(), False)
    assert (new.is_trained, new.guessed_starts_bind) == (is_trained, keeps_sentence_rule)
