import random

import pytest
import spacy
from spacy.training import Example

from spacy_nsr.corpus.variants import listed, make_variants, recased, wrapped
from tests.support import make_doc, sample_docs

NLP = spacy.blank("en")
DOC = make_doc(NLP, "Ann/B-PER Lee/I-PER met Bo/B-PER in New/B-LOC York/I-LOC perhaps/-")


def names(doc):
    return [(" ".join(ent.text.split()), ent.label_) for ent in doc.ents]


def test_a_recased_copy_keeps_its_annotation():
    copy = recased(DOC, str.upper)
    assert copy.text == DOC.text.upper()
    assert [(t.ent_iob, t.ent_type) for t in copy] == [(t.ent_iob, t.ent_type) for t in DOC]


def test_wrapping_breaks_lines_inside_names_and_keeps_them_whole():
    copy = wrapped(DOC, 6)
    assert copy.text == "Ann\nLee\nmet Bo\nin New\nYork\nperhaps "
    assert names(copy) == names(DOC) and copy[-1].ent_iob_ == ""


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\t"])
def test_a_list_has_an_entity_or_a_plain_word_in_each_item(separator):
    random.seed(0)
    for doc in sample_docs("dev", NLP):
        copy = listed(doc, separator, 8)
        plain = {token.text for token in doc if token.ent_iob_ == "O"}
        entities = [ent.text for ent in copy.ents]
        assert entities and set(names(copy)) <= set(names(doc))
        assert all(item in entities or item in plain for item in copy.text.split(separator))


def test_copies_come_in_their_shares_beside_every_original():
    random.seed(0)
    augment = make_variants(level=0.5, lower=0.3, upper=0, title=0, wrapped=0, lists=0.1)
    texts = [eg.text for _ in range(500) for eg in augment(NLP, Example(DOC, DOC))]
    assert texts.count(DOC.text) == 500
    assert 120 < texts.count(DOC.text.lower()) < 180
    assert 30 < sum("\n" in text or "\t" in text for text in texts) < 70


def test_an_empty_doc_has_no_copies_and_a_bad_share_is_refused():
    assert len(list(make_variants(lower=1)(NLP, Example(NLP(""), NLP(""))))) == 1
    with pytest.raises(ValueError, match="'upper' is 2"):
        make_variants(upper=2)
