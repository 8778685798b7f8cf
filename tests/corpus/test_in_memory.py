"""Pairs, Docs and Examples get the checks that files get."""

import json

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_nsr.corpus import CorpusError, lost_spans, read_docs, read_gold
from tests.corpus.forms import marked

NLP = spacy.blank("en")


def gold(*items, **options):
    return [getattr(item, "reference", item) for item in read_gold(items, NLP, "train", **options)]


@pytest.mark.parametrize("more", [{}, {"sent_starts": [1, 0, 0]}])
def test_pairs_give_what_their_file_gives(tmp_path, more):
    pair = ("Ana met Bos", {"entities": [(0, 4, "PER"), (8, 10, "PER")], **more})
    (tmp_path / "in.json").write_text(json.dumps([pair]))
    with pytest.warns(match="1 entity lost to tokenisation"):
        docs = [*gold(pair, tmp_path / "in.json"), *read_docs(tmp_path, NLP)]
    assert marked(docs) == ["[Ana:PER] met ?Bos"] * 3
    assert list(map(lost_spans, docs)) == [[(8, 10, "PER")]] * 3


def test_tags_no_entities_and_no_annotation():
    docs = gold(("Bo is", {"entities": ["U-PER", "-"]}), ("Hi", {"entities": []}), ("Hi", {}))
    assert marked(docs) == ["[Bo:PER] ?is", "Hi", "?Hi"]


def test_whitespace_is_trimmed_off_a_copy():
    doc = Doc(NLP.vocab, ["Bo", "\n", "is"])
    doc.ents = [Span(doc, 0, 2, "PER")]
    assert marked(gold(doc, Example(doc, doc))) == ["[Bo:PER] \n is"] * 2
    assert len(doc.ents[0]) == 2


@pytest.mark.parametrize(
    ("entities", "cause"),
    [
        ([(0, 9, "X")], "leaves the text"),
        ([(0, 2, "X"), (0, 5, "Y")], "overlap"),
        ([(0, 2)], "span"),
    ],
)
def test_faults_name_their_item(entities, cause):
    with pytest.raises(CorpusError, match=rf"^train\[1\]: .*{cause}"):
        gold(NLP("Hi"), ("Bo is", {"entities": entities}))
