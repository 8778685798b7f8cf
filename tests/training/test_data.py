"""The kinds of data that `fit` takes."""

import json

import pytest

from tests.training.tiny import first_docs, tiny_fit, tiny_nlp, weights

QUICK = {"training.max_steps": 1}


def test_classic_pairs():
    nlp = tiny_nlp()
    pairs = [
        ("Ana Reis rows.", {"entities": [(0, 8, "PER")]}),
        [nlp.make_doc("To Oslo"), {"entities": ["O", "U-LOC"]}],
    ]
    tiny_fit(nlp, pairs, pairs, overrides=QUICK)
    assert nlp.get_pipe("nsr_ner").labels == ("LOC", "PER")
    with pytest.raises(ValueError, match=r"train\[0\]: .*overlap"):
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


def test_pairs_give_what_the_same_spans_in_a_file_give(tmp_path):
    pairs = [("Ana Reis rows.", {"entities": [(0, 9, "PER")]})] * 2  # with the space
    (path := tmp_path / "pairs.json").write_text(json.dumps(pairs))
    first, second = tiny_nlp(), tiny_nlp()
    tiny_fit(first, pairs, pairs, overrides=QUICK)
    tiny_fit(second, path, path, overrides=QUICK)
    assert first.get_pipe("nsr_ner").labels == ("PER",)
    assert weights(first) == weights(second)


def test_documents_that_nobody_annotated_are_not_trained_on(tmp_path, capsys):
    for i in range(20):
        (tmp_path / f"{i}.txt").write_text(f"Ana rows {i}")
        (tmp_path / f"{i}.ann").write_text("T1\tPER 0 3\tAna\n" if i < 6 else "")
    options = {"overrides": QUICK | {"corpora.train.augmenter": None}}
    with pytest.raises(ValueError, match="--empty outside"):
        tiny_fit(tiny_nlp(), tmp_path, tmp_path, **options)
    for empty, n_docs in ("unknown", 6), ("outside", 20):
        tiny_fit(tiny_nlp(), tmp_path, tmp_path, read_options={"empty": empty}, **options)
        assert f"Training nsr_ner on {n_docs} documents" in capsys.readouterr().err
