"""The kinds of data that `fit` takes."""

import json

import pytest

from tests.support import tiny_nlp
from tests.training.tiny import first_docs, tiny_fit

QUICK = {"training.max_steps": 1}


def test_classic_pairs():
    nlp = tiny_nlp()
    pairs = [
        ("Ana Reis rows.", {"entities": [(0, 8, "PER")]}),
        [nlp.make_doc("To Oslo"), {"entities": ["O", "U-LOC"]}],
    ]
    tiny_fit(nlp, pairs, pairs, overrides=QUICK)
    assert nlp.get_pipe("nsr_ner").labels == ("LOC", "PER")
    with pytest.raises(ValueError, match=r"train\[0\]: .*conflicting"):
        tiny_fit(nlp, [("Ana Reis", {"entities": [(0, 8, "PER"), (0, 3, "PER")]})])


@pytest.mark.parametrize("in_config", [False, True])
def test_the_readers_flags(tmp_path, in_config):
    path = tmp_path / "in.jsonl"
    path.write_text(json.dumps({"tokens": ["Ana", "rows"], "ner_tags": [1, 0]}))
    nlp, flags = tiny_nlp(), {"tag_names": "O,B-CREW"}
    blocks = {f"corpora.{split}.read_options": flags for split in ("train", "dev") if in_config}
    tiny_fit(nlp, path, path, overrides=QUICK | blocks, read_options=None if in_config else flags)
    assert nlp.get_pipe("nsr_ner").labels == ("CREW",)


def test_a_development_document_over_the_pipelines_limit_is_scored():
    nlp = tiny_nlp()
    nlp.max_length = 20
    dev = first_docs(nlp, "dev", 2)
    assert min(len(doc.text) for doc in dev) > 20
    assert tiny_fit(nlp, dev=dev, overrides=QUICK)["ents_f"] >= 0
    assert nlp.max_length == 20
