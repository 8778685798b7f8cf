import pytest
from seqeval.metrics import f1_score

from spacy_nsr.evaluation import evaluate
from spacy_nsr.evaluation.conlleval import conlleval_lines
from spacy_nsr.evaluation.predictions import predict
from tests.evaluation.builders import echo, random_corpus, ruler, tagged


def written(nlp, docs, raw_text=False):
    return "".join(line for p in predict(nlp, docs, raw_text) for line in conlleval_lines(p))


def test_seqeval_gets_our_score_from_the_file():
    *_, docs = random_corpus(0)
    sentences = [
        [line.split() for line in block.splitlines()]
        for block in written(echo(), docs).split("\n\n")
    ]
    gold, predicted = ([[row[i] for row in rows] for rows in sentences] for i in (1, 2))
    assert f1_score(gold, predicted) == pytest.approx(evaluate(echo(), docs).overall.f1)


@pytest.mark.parametrize(
    ("text", "patterns", "lines"),
    [
        ("Ann/B-PER | ran", {"ran": "X"}, ["Ann B-PER O", "", "ran O B-X"]),
        ("Oslo-based/B-MISC", {"Oslo": "LOC"}, ["Oslo B-MISC B-LOC", "-based I-MISC O"]),
        ("New~York/B-BIG~CITY -X-", {"Ann": "X"}, ["New_York B-BIG_CITY O", "_X_ O O"]),
        ("Ann | Lee", {"Ann Lee": "PER"}, ["Ann O B-PER", "Lee O I-PER"]),
        ("Ann/? ran | ~ on", {"Ann": "PER"}, ["Ann O O", "ran O O", "", "on O O"]),
    ],
)
def test_every_line_has_three_fields_and_entities_keep_their_extent(text, patterns, lines):
    result = written(ruler(**patterns), [tagged(text)], raw_text=True)
    assert result.splitlines() == ["-DOCSTART- O O", "", *lines, ""]
