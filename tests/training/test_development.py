import re

import numpy as np
import pytest

from spacy_nsr.training.development import f1_interval, f1_of
from tests.support import tiny_nlp
from tests.training.tiny import first_docs, tiny_fit


@pytest.mark.parametrize("n_docs, is_small", [(3, True), (12, True), (40, False)])
def test_the_score_has_an_interval_and_little_data_a_warning(n_docs, is_small, caplog, capsys):
    nlp = tiny_nlp()
    dev = first_docs(nlp, "dev", n_docs)
    f1 = tiny_fit(nlp, dev=dev, overrides={"training.max_steps": 30})["ents_f"]
    assert ("too small to trust" in caplog.text) == is_small
    figures = re.search(r"interval (\S+) to (\S+), from (\d+) entities", capsys.readouterr().err)
    low, high, n_entities = map(float, figures.groups())
    assert 0 <= low < 100 * f1 < high
    assert n_entities == sum(len(doc.ents) for doc in dev)


@pytest.mark.parametrize("n_docs", [3, 30])
def test_the_interval_covers_the_true_score(n_docs):
    rng = np.random.default_rng(0)

    def draw(n):
        right = rng.binomial(25, rng.beta(15, 5, n))  # Some documents are harder than others.
        return np.column_stack([right, 25 - right])

    truth = f1_of(*draw(100_000).T)
    low, high = np.array([f1_interval(draw(n_docs)) for _ in range(200)]).T
    assert 0.87 < np.mean((low < truth) & (truth < high)) < 0.995


def test_a_perfect_score_on_one_document_is_uncertain():
    # Wilson's lower bound for n of n is n / (n + 1.96 ** 2).
    share = 5 / (5 + 1.96**2)
    assert f1_interval(np.array([[5, 0]])) == pytest.approx((2 * share / (1 + share), 1), abs=1e-4)
