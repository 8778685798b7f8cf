import json

import pytest
from typer.testing import CliRunner

import spacy_nsr
from spacy_nsr.cli import app
from spacy_nsr.corpus import read_docs

PLAIN = "The meeting is in the small room, and there will be tea and coffee for all who come."
HARD = "then vorlan went with Brixa to Keld for the Marrow and Quist said Tarn was off"
OTHER = "ask jodrell or the Halvex people whether Senna and Ombra still use Pike"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def source(folder, texts):
    lines = (json.dumps({"id": n, "text": text}) + "\n" for n, text in enumerate(texts))
    (folder / "in.jsonl").write_text("".join(lines))
    return folder / "in.jsonl"


def test_doubtful_texts_come_first_and_near_repeats_never(tmp_path):
    path = source(tmp_path, [PLAIN, HARD, "", HARD, f"{HARD} again", OTHER, "..."])
    result = run("suggest", "en_nsr", path, tmp_path / "out.jsonl", "--count", "5")
    assert "Wrote 3 documents" in result.stderr and "no more" in result.stderr
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    ids = [json.loads(line)["id"] for line in lines]
    assert 5 in ids[:2] and len({1, 3, 4} & set(ids)) == 1 and ids[2] == 0
    annotated = run("annotate", "en_nsr", path, "-").stdout.splitlines()
    assert lines == [annotated[n] for n in ids]


@pytest.mark.parametrize("name", ["out.conll", "out.spacy"])
def test_the_output_is_data_to_correct_and_train_on(tmp_path, trained_nlp, name):
    path = source(tmp_path, [PLAIN, HARD, OTHER])
    assert run("suggest", "en_nsr", path, tmp_path / name, "--count", "2").exit_code == 0
    assert [bool(doc.ents) for doc in read_docs(tmp_path / name, trained_nlp)] == [True, True]


def test_refusals(tmp_path):
    path = source(tmp_path, [HARD])
    assert "has no nsr_ner" in run("suggest", "blank:xx", path, "-").stderr
    assert "part of the input" in run("suggest", "en_nsr", path, path, "--force").stderr
    too_long = run("suggest", "en_nsr", path, "-", "--max-length", "9").stderr
    assert "in.jsonl:1: the text has" in too_long


def test_words_with_combining_vowels_or_digits_count(tmp_path):
    path = source(tmp_path, ["मारिया दिल्ली में हैं", "ரவி சென்னையில் இருக்கிறார்", "BRCA1 TP53"])
    assert "Wrote 3 documents" in run("suggest", "xx_nsr", path, "-").stderr


def test_kept_labels_are_not_offered_for_the_next_round(tmp_path):
    nlp = spacy_nsr.load("en_nsr")
    nlp.rename_pipe("nsr_ner", "nsr_kept")
    nlp.add_pipe("nsr_ner", config={"pretrained": "xx_nsr", "keep": ["DATE"]})
    nlp.to_disk(model := tmp_path / "model")
    path = source(tmp_path, ["Maria Okafor left on 3 May 2020."])
    assert "DATE" in run("annotate", model, path, "-").stdout
    spans = json.loads(run("suggest", model, path, "-").stdout)["spans"]
    assert [span["label"] for span in spans] == ["PER"]
