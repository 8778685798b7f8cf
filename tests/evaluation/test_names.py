import random

import pytest
from spacy.tokens import Doc

from spacy_nsr.evaluation.mentions import Mention
from spacy_nsr.evaluation.names import Repeats, repeated_names
from tests.evaluation.builders import VOCAB, tagged


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("Jordan/B-PER left Jordan/B-LOC", [["PER", "LOC"]]),
        ("New York and New/B-LOC York/I-LOC", [["O", "LOC"]]),
        ("Ann/B-PER and Ann/B-PER and Bo/B-PER", [["PER", "PER"]]),
        ("York/B-LOC and New/B-ORG York/I-ORG", []),
        ("Ann/B-PER and Ann/?", []),
        ("Ann/B-PER Lee/I-PER Ann/B-PER and Ann", [["PER", "O"]]),
        ("so and so", []),
    ],
)
def test_repeated_names(text, labels):
    names = repeated_names(tagged(text))
    assert [[o.label for o in name.occurrences] for name in names] == labels


def test_a_headline_repeats_a_name_but_a_lower_case_word_does_not():
    assert Mention(0, 5, "X") in Repeats(tagged("JAPAN wins | Japan won"))
    assert Mention(0, 4, "X") not in Repeats(tagged("Bill pays the bill"))


def test_repeats_agree_with_a_plain_search():
    rng = random.Random(0)
    for _ in range(100):
        words = rng.choices(["a", "b", "c", "A", "B", "C", "東"], k=rng.randint(1, 9))
        doc = Doc(VOCAB, words=words)
        repeats = Repeats(doc)
        for start in range(len(words)):
            for end in range(start + 1, len(words) + 1):
                inside, outside = words[start:end], words[:start] + words[end:]
                copies = sum(words[i : i + len(inside)] == inside for i in range(len(words)))
                expected = copies > 1 or any(w.isupper() and w in outside for w in inside)
                span = doc[start:end]
                assert (Mention(span.start_char, span.end_char, "X") in repeats) == expected
