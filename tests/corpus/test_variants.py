import random
import re

import pytest
import spacy
from spacy.training import Example

from spacy_nsr.corpus.copies import headlined, listed, recased, tabulated, wrapped
from spacy_nsr.corpus.variants import make_variants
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


def test_a_headline_begins_with_an_entity_and_cuts_none():
    random.seed(0)
    for doc in sample_docs("dev", NLP):
        for source in (doc, wrapped(doc, 12)):
            copy = headlined(source, str.upper, "\f")
            headline, story = copy.text.split("\f")
            assert headline == headline.upper() and "\n" not in headline and story in source.text
            assert copy.ents[0].start == 0
            upper = {(text.upper(), label) for text, label in names(doc)}
            assert {(text.upper(), label) for text, label in names(copy)} <= upper


@pytest.mark.parametrize("figure_label", ["", "NUMBER"])
def test_a_table_has_whole_entities_and_figures_in_columns_of_one_type(figure_label):
    random.seed(0)
    n_figures = 0
    for doc in sample_docs("dev", NLP):
        copy = tabulated(doc, "\n", figure_label)
        known = {(text.upper(), label) for text, label in names(doc)}
        found = {(text.upper(), label) for text, label in names(copy) if label != "NUMBER"}
        assert found and found <= known
        rows = [[] for _ in copy.text.split("\n")]
        for ent in copy.ents:
            rows[copy.text.count("\n", 0, ent.start_char)].append(ent.label_)
        assert all(row == rows[0] for row in rows)
        for token in copy:
            if re.fullmatch(r"\d[\d,.]*", token.text):
                n_figures += 1
                assert token.ent_type_ == figure_label and token.ent_iob
            else:
                assert token.ent_type or token.text in "\n\t-|,:()"
    assert n_figures


def test_headlines_and_tables_are_added_on_request_to_docs_with_entities():
    augment = make_variants(0, 0, 0, 0, 0, 0, headlines=1, tables=1)
    plain = make_doc(NLP, "nothing here")
    assert [len(list(augment(NLP, Example(doc, doc)))) for doc in (DOC, plain)] == [3, 1]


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
