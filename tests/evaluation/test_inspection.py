import pytest
import spacy
from spacy.tokens import Doc

from spacy_nsr.corpus import read_conll
from spacy_nsr.evaluation.inspection import Inspection
from spacy_nsr.evaluation.places import in_context
from spacy_nsr.pipeline.skip_edges import all_pairs, repeats
from tests.evaluation.builders import VOCAB, tagged


@pytest.fixture(scope="module")
def tokenizer():
    return spacy.blank("en").tokenizer


def test_counts_of_a_small_corpus(tokenizer):
    docs = [
        tagged("Jordan/B-PER met Ann/B-PER | Ann/B-PER left Jordan/B-LOC | Jordan/B-LOC slept/?"),
        Doc(VOCAB),
        tagged("New/B-LOC York/I-LOC"),
    ]
    inspection = Inspection(docs, tokenizer)
    assert inspection.document_lengths == [8, 0, 2]
    assert inspection.sentence_lengths == [3, 3, 2, 2]
    assert inspection.entity_lengths == [1, 1, 1, 1, 1, 2]
    assert inspection.labels == {"PER": 3, "LOC": 3}
    assert inspection.n_unknown_tokens == 1
    assert (inspection.n_repeated_mentions, inspection.n_linked_mentions) == (5, 5)
    assert inspection.agreement == 0.5

    (disagreement,) = inspection.disagreements
    assert disagreement.name == "Jordan"
    assert list(disagreement.places_by_label) == ["LOC", "PER"]
    (place,) = disagreement.places_by_label["PER"]
    assert (place.source, place.before, place.after[:8]) == ("document 1", "", " met Ann")


def test_edge_counts_equal_the_rules(sample_docs, tokenizer):
    inspection = Inspection(sample_docs, tokenizer)
    assert inspection.n_all_pairs == sum(len(all_pairs()(doc)) for doc in sample_docs)
    assert inspection.skip_edges_per_document == [len(repeats()(doc)) for doc in sample_docs]


def test_entities_that_the_tokenizer_cannot_delimit_are_lost(tokenizer):
    words, tags = ["Oslo", "s", "Ann", "'s"], ["B-LOC", "O", "B-PER", "O"]
    doc = Doc(VOCAB, words=words, spaces=[False, True, False, False], ents=tags)
    assert [place.text for place in Inspection([doc], tokenizer).lost_to_tokenisation] == ["Oslo"]


def test_context_is_whole_words_on_one_line():
    text = "alphabet " * 9 + "big\n\x1bAnn sang" + " alphabet" * 9
    start = text.index("Ann")
    before, name, after = in_context(text, start, start + 3)
    assert (before, name) == ("…alphabet alphabet big ", "Ann")
    assert after == " sang alphabet alphabet…"


def test_english_development_set(corpora, tokenizer):
    inspection = Inspection(read_conll(corpora / "conll03-en" / "eng.testa"), tokenizer)
    assert len(inspection.document_lengths) == 216
    assert len(inspection.sentence_lengths) == 3250
    assert inspection.labels.total() == 5942
    assert inspection.n_all_pairs == 8100
