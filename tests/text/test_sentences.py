import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from spacy_nsr.text import sentence_starts


@pytest.mark.parametrize(
    ("text", "firsts"),
    [
        ("", []),
        ("One. Two! Three", ["One", "Two", "Three"]),
        ('He said "go." Then left.', ["He", "Then"]),
        ("Peter\nSuch bowled", ["Peter"]),
        ("A title\n\nThe text", ["A", "The"]),
        ("... and so", ["..."]),
    ],
)
def test_sentences_are_guessed_in_raw_text(text, firsts):
    doc = spacy.blank("en")(text)
    assert [doc[i].text for i in np.flatnonzero(sentence_starts(doc))] == firsts


def test_boundaries_that_are_set_are_kept():
    doc = Doc(spacy.blank("en").vocab, words=list("a.bc"), sent_starts=[True, False, False, True])
    assert sentence_starts(doc).tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("token", "mark", "firsts"),
    [
        (1, False, [0, 3, 6, 9]),
        (3, True, [0, 3, 6, 9]),
        (3, False, [0, 6, 9]),
        (4, True, [0, 3, 4, 6, 9]),
    ],
)
def test_only_unset_boundaries_are_guessed(token, mark, firsts):
    doc = spacy.blank("en")("Ana left. Bo stayed. Cy came. Di went.")
    doc[token].is_sent_start = mark
    assert np.flatnonzero(sentence_starts(doc)).tolist() == firsts
