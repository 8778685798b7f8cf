import random

import numpy as np
import pytest
import spacy
from spacy.tokens import Span
from spacy.training import Example

from spacy_nsr.corpus.docs import set_gold_entities
from spacy_nsr.pipeline.gold import gold_sets, gold_tags, warn_of_lost_entities
from spacy_nsr.pipeline.tags import TagScheme
from tests.support import make_doc, sample_docs, sample_examples, spans, tiny_nlp, train

NLP, SCHEME = spacy.blank("en"), TagScheme(["X"])


def example(predicted, gold):
    return Example(make_doc(NLP, predicted), make_doc(NLP, gold))


@pytest.mark.parametrize(
    ("predicted", "gold", "tags"),
    [
        ("in New - York", "in New-York/B-X", "O B-X I-X E-X"),
        ("NewYork is", "New/B-X York/I-X is", "S-X O"),
        ("a UK-based firm", "a UK/B-X -based firm", "O ? O"),
        ("New York-based firm", "New/B-X York/I-X -based firm", "? ? O"),
        ("cannot go", "can not go", "O O"),
        ("a b c", "a b/- c/B-X", "O ? S-X"),
        ("\n Ann \n Lee \n", "\n/B-X Ann/I-X \n/I-X Lee/I-X \n/I-X", "O B-X O E-X O"),
        ("a \n", "a \n/B-X", "O O"),
        ("", "", ""),
    ],
)
def test_gold_tags(predicted, gold, tags):
    names = [*SCHEME.names, "?"]
    assert [
        names[tag] for tag in gold_tags([example(predicted, gold)], SCHEME).tags
    ] == tags.split()


def answered(predicted, gold, *rejected):
    made = example(predicted, gold)
    made.y.spans["incorrect_spans"] = [Span(made.y, *span) for span in rejected]
    return made


def ruled_out(made, **favoured):
    """For each token, the tags that no draw allows. `favoured` gives some words' likeliest tags."""
    batch, unary = [example("a", "a"), made], np.zeros((1 + len(made.x), len(SCHEME)))
    for token in made.x:
        if token.text in favoured:
            unary[1 + token.i, SCHEME.names.index(favoured[token.text])] = 1
    random.seed(0)
    allowed = np.any([gold_sets(batch, SCHEME, unary)[1:] for _ in range(5)], axis=0)
    return [" ".join(np.array(SCHEME.names)[~row]) for row in allowed]


def test_a_known_tag_is_a_set_of_one_and_an_unknown_one_the_set_of_all():
    examples = [example("a b", "a/B-X b/-"), example("", ""), example("c " * 99, "c/- " * 98 + "c")]
    state = random.getstate()
    allowed = gold_sets(examples, SCHEME, np.zeros((101, 5)))
    assert allowed.tolist() == [[0, 0, 0, 0, 1], *[[1] * 5] * 99, [1, 0, 0, 0, 0]]
    assert random.getstate() == state


def test_a_rejection_rules_out_the_one_tag_that_the_model_is_least_sure_of():
    assert ruled_out(answered("a b", "a/- b/-", (1, 2, "X"))) == ["", "S-X"]
    made = answered("New \n York Times", "NewYork/- Times/-", (0, 1, "X"))
    space = "B-X I-X E-X S-X"
    assert ruled_out(made, New="B-X") == ["", space, "E-X", ""]
    assert ruled_out(made, York="E-X") == ["B-X", space, "", ""]


@pytest.mark.parametrize(
    ("predicted", "gold", "rejected"),
    [
        ("a b c", "a/B-X b/I-X c/-", (1, 3, "X")),  # follows from an accepted span
        ("a b c", "a/B-X b/I-X c/-", (0, 2, "X")),  # was also accepted
        ("a b c", "a b/- c/-", (0, 2, "X")),  # follows from an O
        ("a b c", "a/- b/- c/-", (0, 2, "Y")),  # has a label that the model lacks
        ("ab c", "a/- b/- c/-", (1, 3, "X")),  # splits a token
    ],
)
def test_a_rejection_that_adds_nothing_changes_nothing(predicted, gold, rejected):
    assert ruled_out(answered(predicted, gold, rejected)) == ruled_out(example(predicted, gold))


def test_a_few_unasked_words_of_an_answered_doc_count_as_outside():
    made = answered("a b c-d " * 1000, "a/B-X b/- c/B-X -d/- " * 1000)
    random.seed(0)
    first, second = (gold_sets([made], SCHEME, np.zeros((3000, 5))) for _ in range(2))
    is_outside = first.sum(axis=1) == first[:, 0]
    assert 15 < is_outside[1::3].sum() == is_outside.sum() < 50
    assert first.any(axis=1).all()
    assert (first != second).any()


@pytest.mark.parametrize(
    "settings", [{}, {"objective": {"@misc": "spacy_nsr.ChainLikelihood.v1"}, "skip_edges": None}]
)
def test_a_model_trained_on_answers_does_not_label_everything(settings):
    nlp = tiny_nlp(**settings)
    examples = sample_examples("train", nlp)[:60]
    for each in examples:
        answers = spans(each.y)
        set_gold_entities(each.y, answers[::2], unknown=range(len(each.y)))
        each.y.spans["incorrect_spans"] = [
            Span(each.y, start, end + 1, label)
            for start, end, label in answers[1::2]
            if end < len(each.y)
        ]
    train(nlp, examples, epochs=6)
    gold = sample_docs("dev", nlp)
    with pytest.warns(UserWarning, match="not calibrated"):
        found = list(nlp.pipe(each.x for each in sample_examples("dev", nlp)))
    n_right = sum(len({*spans(a)} & {*spans(b)}) for a, b in zip(gold, found, strict=True))
    # Without the lean towards O, F1 is under 0.2.
    assert 2 * n_right / sum(len(doc.ents) for doc in gold + found) > 0.35


def test_entities_lost_to_tokenisation_are_counted(caplog):
    warn_of_lost_entities([example("Acme", "Acme/B-X")])
    assert not caplog.text
    warn_of_lost_entities([example("UK-based Acme", "UK/B-X -based Acme/B-X")])
    assert "1 of 2 training entities" in caplog.text


def test_an_unknown_label_or_another_text_is_refused():
    with pytest.raises(ValueError, match=r"add_label\('Y'\)"):
        gold_tags([example("a", "a/B-Y")], SCHEME)
    with pytest.raises(ValueError, match="differ in more than whitespace"):
        gold_tags([example("a b", "a")], SCHEME)
