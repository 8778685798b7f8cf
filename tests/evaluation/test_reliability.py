import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from spacy_nsr.evaluation import evaluate
from spacy_nsr.evaluation.reliability import reliability


def test_bins_and_error_equal_scikit_learns():
    rng = np.random.default_rng(0)
    confidences = rng.beta(3, 1, 500)
    correct = rng.random(500) < confidences**2
    accuracy, mean = calibration_curve(correct, confidences, n_bins=10)
    counts = np.histogram(confidences, bins=10, range=(0, 1))[0]

    result = reliability(confidences, correct)
    assert [b.accuracy for b in result.bins] == pytest.approx(accuracy)
    assert [b.confidence for b in result.bins] == pytest.approx(mean)
    error = np.average(abs(accuracy - mean), weights=counts[counts > 0])
    assert result.calibration_error == pytest.approx(error)


def test_auroc_with_ties_equals_scikit_learns():
    rng = np.random.default_rng(1)
    confidences = rng.random(300).round(1)
    correct = rng.random(300) < confidences
    expected = roc_auc_score(correct, confidences)
    assert reliability(confidences, correct).auroc == pytest.approx(expected)


def test_zero_and_one_fall_in_the_outer_bins_and_one_class_has_no_auroc():
    result = reliability([0.0, 0.95, 1.0], [True, True, True])
    assert [(b.low, b.count) for b in result.bins] == [(0.0, 1), (0.9, 2)]
    assert result.auroc is None


def test_evaluate_pairs_each_confidence_with_its_entity(trained_nlp, sample_text):
    ents = trained_nlp(sample_text).ents
    gold = trained_nlp.make_doc(sample_text)
    gold.ents = [gold.char_span(e.start_char, e.end_char, e.label_) for e in ents[::2]]
    correct = [i % 2 == 0 for i in range(len(ents))]
    expected = reliability([ent._.nsr_confidence for ent in ents], correct)

    result = evaluate(trained_nlp, [gold], raw_text=True).reliability
    assert result.count == len(ents) > 2
    assert result.calibration_error == pytest.approx(expected.calibration_error)
    assert result.auroc == pytest.approx(expected.auroc)
