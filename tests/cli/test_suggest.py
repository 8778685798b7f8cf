import json

import pytest
from typer.testing import CliRunner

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
