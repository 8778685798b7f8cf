import pytest
import spacy
from spacy.training import Example

from spacy_nsr.pipeline.gold import gold_tags, make_judge, warn_of_lost_entities
from spacy_nsr.pipeline.tags import TagScheme
from tests.support import make_doc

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


def test_entities_lost_to_tokenisation_are_counted(caplog):
    warn_of_lost_entities([example("Acme", "Acme/B-X")])
    assert not caplog.text
    warn_of_lost_entities([example("UK-based Acme", "UK/B-X -based Acme/B-X")])
    assert "1 of 2 training entities" in caplog.text


def test_a_span_is_not_judged_where_the_gold_is_silent():
    judge = make_judge(example("Ann Lee met Bo", "Ann/B-X Lee/I-X met Bo/-"))
    verdicts = judge(0, 2, "X"), judge(0, 1, "X"), judge(0, 2, "Y"), judge(3, 4, "X")
    assert verdicts == (True, False, False, None)


def test_an_unknown_label_or_another_text_is_refused():
    with pytest.raises(ValueError, match=r"add_label\('Y'\)"):
        gold_tags([example("a", "a/B-Y")], SCHEME)
    with pytest.raises(ValueError, match="differ in more than whitespace"):
        gold_tags([example("a b", "a")], SCHEME)
