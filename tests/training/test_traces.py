"""What is saved holds no word of the training texts, and no path to them."""

import io
import json

import numpy as np
import pytest
import spacy
from spacy import util
from spacy.tokens import Doc
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as spacy_train

from spacy_nsr.config import load_config
from spacy_nsr.corpus import read_docs
from tests.support import TINY
from tests.training.tiny import SCHEDULE, tiny_fit, tiny_nlp

TEXT = "Zorvana Quillfeather wrote from zq77@example.org about Widgets."
ONE_STEP = {"training.max_steps": 1, "corpora.train.augmenter.upper": 1.0}

pytestmark = pytest.mark.filterwarnings("ignore:.*is not calibrated")


@spacy.Language.component("tests_stemmer", assigns=["token.lemma"])
def stem(doc):
    for token in doc:
        token.lemma_ = token.text[:-1]
    return doc


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "zorvana_files.jsonl"
    record = {"text": TEXT, "spans": [{"start": 0, "end": 20, "label": "PER"}]}
    path.write_text("\n".join([json.dumps(record)] * 12))
    return path


@pytest.fixture
def base(tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("tests_stemmer")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "ITEM", "pattern": "Widgets", "id": "w"}])
    nlp.vocab.set_vector("wrote", np.ones(4, dtype="f"))
    for string in "about", "its own":
        nlp.vocab.strings.add(string)
    nlp.to_disk(tmp_path / "base")
    return tmp_path / "base"


def assert_no_trace(folder, tmp_path):
    saved = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).lower()
    assert b"nsr_ner" in saved
    for trace in "zorvan", "quillfeath", "zq77", str(tmp_path).lower():
        assert trace.encode() not in saved


def assert_has_all_of_the_base(path):
    nlp = spacy.load(path)
    assert {"about", "its own", "wrote", "PER"} <= set(nlp.vocab.strings)
    assert nlp.vocab.has_vector("wrote")
    assert ("ITEM", "w") in {(ent.label_, ent.id_) for ent in nlp("Widgets").ents}


@pytest.mark.parametrize("form", ["path", "docs"])
def test_fit(form, data, base, tmp_path):
    nlp = spacy.load(base)
    nlp.add_pipe("nsr_ner", config=TINY)
    vocab, tokenizer = nlp.vocab, nlp.tokenizer
    given = data if form == "path" else list(read_docs(data, nlp))
    tiny_fit(nlp, given, given, overrides=ONE_STEP, output=tmp_path / "run")
    assert nlp.vocab is vocab and nlp.tokenizer is tokenizer
    assert vocab.vectors.strings is vocab.strings
    assert_has_all_of_the_base(tmp_path / "run" / "model-best")
    if form == "path":  # The Docs of a user need their strings to stay in the Vocab.
        nlp.to_disk(tmp_path / "run" / "by hand")
    assert_no_trace(tmp_path / "run", tmp_path)


def test_a_tokenizer_of_the_users_own_is_used_in_training(data):
    class Words:
        def __init__(self, vocab):
            self.vocab = vocab

        def __call__(self, text):
            words = text.split(" ")
            return Doc(self.vocab, words, [True] * (len(words) - 1) + [False])

    nlp = tiny_nlp()
    nlp.tokenizer = Words(nlp.vocab)
    tiny_fit(nlp, data, data, overrides=ONE_STEP)
    assert "Zorvana" not in nlp.vocab.strings


@pytest.mark.parametrize("reader", ["spacy_nsr.Corpus.v1", "spacy.Corpus.v1"])
def test_spacy_train(reader, data, base, tmp_path):
    spacy.tokens.DocBin(docs=read_docs(data, spacy.blank("xx"))).to_disk(
        data := data.with_suffix(".spacy")
    )
    settings = {"paths.train": str(data), "paths.dev": str(data), "paths.vectors": str(base)}
    settings |= {"nlp.lang": "xx", "corpora.train.@readers": reader, "corpora.dev.@readers": reader}
    tiny = util.dict_to_dot({"components": {"nsr_ner": TINY}})
    config = load_config("nsr", settings | tiny | SCHEDULE | ONE_STEP)
    config["components"]["entity_ruler"] = {"source": str(base)}
    config["nlp"]["pipeline"].insert(0, "entity_ruler")
    config["training"]["frozen_components"] = ["entity_ruler"]
    (output := tmp_path / "run").mkdir()
    spacy_train(init_nlp(config), output, stdout=io.StringIO(), stderr=io.StringIO())
    assert_no_trace(output, tmp_path)
    if reader == "spacy_nsr.Corpus.v1":
        assert_has_all_of_the_base(output / "model-best")
    assert spacy.load(output / "model-last")("Widgets").ents[0].label_ == "ITEM"
