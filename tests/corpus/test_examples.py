import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_nsr.corpus.examples import (
    make_corpus,
    make_examples,
    make_raw_text,
    make_sentences,
    unlabelled_copy,
)
from tests.support import SAMPLE, make_doc, sample_docs


def starts(doc):
    return [token.is_sent_start for token in doc]


@pytest.mark.parametrize("form", ["columns", "spacy"])
def test_the_reader_keeps_docs_tokens_and_sentences_but_not_entities(form, tmp_path):
    nlp = spacy.blank("en")
    gold, path = sample_docs("dev", nlp), SAMPLE / "dev.conll"
    if form == "spacy":
        DocBin(docs=gold).to_disk(path := tmp_path / "dev.spacy")
    for example, doc in zip(make_corpus(path)(nlp), gold, strict=True):
        assert [t.text for t in example.predicted] == [t.text for t in doc]
        assert starts(example.predicted) == starts(doc)
        assert not example.predicted.has_annotation("ENT_IOB")
        assert [e.text for e in example.reference.ents] == [e.text for e in doc.ents]


def test_a_list_of_files_is_read_in_order():
    nlp, splits = spacy.blank("en"), ["test", "dev"]
    examples = make_corpus([str(SAMPLE / f"{split}.conll") for split in splits])(nlp)
    expected = [doc.text for split in splits for doc in sample_docs(split, nlp)]
    assert [example.text for example in examples] == expected


@pytest.mark.parametrize("with_sentences", [True, False])
def test_cutting_loses_no_token_and_no_entity(with_sentences):
    nlp = spacy.blank("en")
    kwargs = {"sent_starts": [True, False, False, True, False, False] * 9} if with_sentences else {}
    doc = make_doc(nlp, "We saw/- St/B-LOC Ives/I-LOC Bay/I-LOC today " * 9, **kwargs)
    pieces = [example.reference for example in make_examples(nlp, [doc], max_length=10)]
    assert max(map(len, pieces)) <= 10
    assert [(t.text, t.ent_iob_) for p in pieces for t in p] == [(t.text, t.ent_iob_) for t in doc]


def test_raw_text_has_the_tokenizers_tokens_and_no_sentences():
    nlp = spacy.blank("en")
    doc = make_doc(nlp, "In New-York/B-LOC Yes", sent_starts=[True, False, True])
    (raw,) = make_examples(nlp, [doc], augmenter=make_raw_text(1.0))
    assert [token.text for token in raw.predicted] == ["In", "New", "-", "York", "Yes"]
    assert not raw.predicted.has_annotation("SENT_START")
    (kept,) = make_examples(nlp, [Example(raw.predicted, doc)], augmenter=make_raw_text(0.0))
    assert len(kept.predicted) == 5


def test_sentences_become_examples_but_an_entity_stays_whole():
    nlp = spacy.blank("en")
    gold = make_doc(
        nlp, "in St/B-LOC Ives/I-LOC Go on", sent_starts=[True, False, True, True, False]
    )
    examples = make_examples(nlp, [gold], augmenter=make_sentences())
    assert [(eg.x.text, len(eg.x.ents), len(eg.y.ents)) for eg in examples] == [
        ("in St Ives ", 0, 1),
        ("Go on ", 0, 0),
    ]


def test_a_sentence_setter_is_not_given_the_answers():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer", config={"punct_chars": ["?"]})
    examples = list(make_corpus(SAMPLE / "dev.conll")(nlp))
    raw = [Example(nlp.make_doc(example.text), example.reference) for example in examples]
    assert nlp.evaluate(examples)["sents_f"] == nlp.evaluate(raw)["sents_f"] < 0.5


def test_inputs_have_the_norms_of_raw_text():
    nlp = spacy.blank("en")
    words, spaces = ["Ana", "ca", "n't", "go", "New-York"], [True, False, True, True, False]
    [example] = make_examples(nlp, [Doc(spacy.blank("xx").vocab, words=words, spaces=spaces)])
    assert [token.norm_ for token in example.predicted] == ["ana", "can", "not", "go", "new-york"]
    assert unlabelled_copy(example.predicted, nlp.vocab)[2].norm_ == "not"


def test_the_reader_takes_the_flags():
    corpus = make_corpus(SAMPLE / "dev.conll", read_options={"split_every": 1})
    assert {len(list(eg.reference.sents)) for eg in corpus(spacy.blank("en"))} == {1}
    with pytest.raises(ValueError, match="no read option 'overlap'"):
        make_corpus(SAMPLE / "dev.conll", read_options={"overlap": "longest"})
