import pytest
import spacy
from spacy.tokens import Doc

from spacy_nsr.config import load_config
from spacy_nsr.corpus.examples import hold_out, make_examples
from tests.support import SAMPLE, sample_docs
from tests.training.tiny import first_docs


def names(examples):
    return sorted(ent.text for example in examples for ent in example.reference.ents)


@pytest.mark.parametrize("sentences", [True, False])
@pytest.mark.parametrize("n_docs", [1, 2, 40])
def test_about_a_tenth_is_held_out_and_nothing_is_lost(n_docs, sentences):
    nlp = spacy.blank("xx")
    articles = first_docs(nlp, "train", 40)
    exclude = {"attrs": None if sentences else ["ORTH", "ENT_IOB", "ENT_TYPE"]}
    docs = [Doc.from_docs(articles[i::n_docs], **exclude) for i in range(n_docs)]
    assert docs[0].has_annotation("SENT_START") == sentences
    examples = list(make_examples(nlp, docs))
    train, dev = hold_out(nlp, examples)
    assert names(train + dev) == names(examples)
    assert 0.05 < len(names(dev)) / len(names(examples)) < 0.15


def test_less_of_a_large_corpus_is_held_out(monkeypatch):
    nlp = spacy.blank("xx")
    examples = list(make_examples(nlp, [Doc(nlp.vocab, ["Oslo"], ents=["B-LOC"])] * 200))
    monkeypatch.setattr("spacy_nsr.corpus.examples._MAX_HELD_OUT", 5)
    assert [len(part) for part in hold_out(nlp, examples)] == [195, 5]


def test_rare_entities_reach_both_sides():
    nlp = spacy.blank("xx")
    docs = [nlp("Nothing here") for _ in range(50)]
    docs += [Doc(nlp.vocab, [name], ents=["B-LOC"]) for name in ["Oslo", "Rome"]]
    train, dev = hold_out(nlp, list(make_examples(nlp, docs)))
    assert len(names(train)) == len(names(dev)) == 1
    with pytest.raises(ValueError, match="too little"):
        hold_out(nlp, list(make_examples(nlp, docs[:-1])))


@pytest.mark.parametrize("name", ["nsr", "nsr_accurate"])
def test_spacy_train_holds_out_a_part_of_the_users_data(name):
    nlp, path = spacy.blank("xx"), SAMPLE / "test.conll"
    settings = {"paths.train": str(path), "corpora.train.augmenter": None}
    config = load_config(name, settings)
    nlp.config.update(paths=nlp.config["paths"] | config["paths"], corpora=config["corpora"])
    corpora = spacy.util.resolve_dot_names(config.interpolate(), ["corpora.train", "corpora.dev"])
    train, dev = ([example.text for example in corpus(nlp)] for corpus in corpora)
    assert sorted(train + dev) == sorted(doc.text for doc in sample_docs("test", nlp))
    assert len(dev) == len(train + dev) // 10


def test_a_labels_only_document_is_trained_on():
    nlp = spacy.blank("xx")
    for rare in range(12):
        docs = [Doc(nlp.vocab, [f"a{n}"], ents=["B-X" if n == rare else "B-Y"]) for n in range(12)]
        _, dev = hold_out(nlp, list(make_examples(nlp, docs)))
        assert [ent.label_ for example in dev for ent in example.reference.ents] == ["Y"]
