import gzip
import json
from dataclasses import fields

import pytest
import spacy
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_nsr.cli import app
from spacy_nsr.corpus import REJECTED_KEY, ReadOptions, lost_spans, read_docs
from tests.corpus.forms import marked
from tests.support import ROOT

EXPORT = "-DOCSTART- -X- O\nJörg -X- _ B-Person\nrows -X- _ O\n\nHe -X- _ O\nwins -X- _ _\n"


def convert(*arguments, **options):
    return CliRunner().invoke(app, ["convert", *map(str, arguments)], **options)


def load(path):
    return marked(DocBin().from_disk(path).get_docs(spacy.blank("xx").vocab))


def test_it_says_what_it_inferred(tmp_path):
    (tmp_path / "in.conll").write_bytes(EXPORT.encode("cp1252"))
    result = convert(tmp_path / "in.conll", tmp_path / "new" / "out.spacy")
    assert load(tmp_path / "new" / "out.spacy") == ["[Jörg:Person] rows | He ?wins"]
    assert result.stdout.startswith("Wrote 1 document to")
    assert ", space-separated, tokens in column 1, tags in column 4" in result.stderr
    assert "1 document, 2 sentences, 4 tokens, 1 entity (Person 1)" in result.stderr
    assert result.stderr.count("Notice: ") == 2


def test_flags_reach_the_reader_and_standard_input_serves(tmp_path):
    flags = ["--split-at-blank-lines", "--tag-column", "-1", "--no-header"]
    result = convert("-", tmp_path / "out.spacy", *flags, input=gzip.compress(EXPORT.encode()))
    assert load(tmp_path / "out.spacy") == ["[Jörg:Person] rows", "He ?wins"]
    assert "Notice" not in result.stderr


def test_the_language_tokenises_json_lines(tmp_path):
    record = '{"text": "l\'Oise", "spans": [[2, 6, "LOC"]]}'
    convert("-", tmp_path / "out.spacy", "--lang", "it", input=record)
    assert load(tmp_path / "out.spacy") == ["l' [Oise:LOC]"]


@pytest.mark.filterwarnings("ignore::spacy_nsr.corpus.CorpusWarning")
@pytest.mark.parametrize("suffix", ["spacy", "jsonl"])
def test_what_is_rejected_unknown_or_lost_survives(tmp_path, suffix):
    asked = {"text": "Ana rows far", "_input_hash": 1, "_is_binary": True}
    records = [
        asked | {"spans": [[0, 3, "PER"]], "answer": "accept"},
        asked | {"spans": [[4, 8, "ORG"]], "answer": "reject"},
        {"text": "Bos row", "spans": [[0, 2, "PER"]]},
        {"text": "Not\n\nread"},
    ]
    output = tmp_path / f"out.{suffix}"
    output.write_text("old")
    convert("-", output, "--force", input="\n".join(map(json.dumps, records)))
    docs = list(read_docs(output, spacy.blank("en")))
    assert marked(docs) == ["[Ana:PER] ?rows ?far", "?Bos row", "?Not ?\n\n ?read"]
    assert [(span.text, span.label_) for span in docs[0].spans[REJECTED_KEY]] == [("rows", "ORG")]
    assert lost_spans(docs[1]) == [(0, 2, "PER")] and REJECTED_KEY not in docs[1].spans


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bad.conll", "out.spacy"], "out.spacy exists. Replace it with --force"),
        (["bad.conll", "out.spacy", "--force"], "bad.conll:4: the token 'late' has no tag"),
        (["absent.conll", "new.spacy"], "absent.conll: No such file"),
        (["out.spacy", "bad.conll"], "must end in .spacy"),
        ([".", "out.spacy"], "part of the input"),
        (["bad.conll", "out.spacy", "--scheme", "x"], "--scheme cannot be 'x'"),
        (["bad.conll", "out.spacy", "--lang", "qq"], "qq"),
        (["bad.conll", "out.spacy", "--pipeline", "absent"], "Cannot find the pipeline 'absent'"),
        (["bad.conll", "out.spacy", "--pipeline", "."], "no config.cfg"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    before = {"bad.conll": "a O\n-DOCSTART-\nb O\nlate\n", "out.spacy": "old"}
    for name, content in before.items():
        (tmp_path / name).write_text(content)
    result = convert(*arguments)
    assert (result.exit_code, type(result.exception), result.stdout) == (1, SystemExit, "")
    assert result.stderr.startswith("Error: ") and message in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", [command.name for command in app.registered_commands])
def test_every_command_shows_an_example(name):
    result = CliRunner().invoke(app, [name, "--help"])
    assert f"spacy-nsr {name} " in result.stdout.partition("Example")[2]


def test_every_reader_flag_is_documented():
    page = (ROOT / "docs" / "files.md").read_text(encoding="utf-8")
    flags = [f"`--{option.name.replace('_', '-')}" for option in fields(ReadOptions)]
    assert [flag for flag in flags if flag not in page] == []
