import gzip
import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_nsr.cli import app
from spacy_nsr.corpus import read_docs
from spacy_nsr.pipeline.confidence import get_confidence
from tests.corpus.forms import marked
from tests.support import sample_examples

pytestmark = pytest.mark.filterwarnings("ignore::spacy_nsr.corpus.CorpusWarning")

NLP = spacy.blank("en")
ANA = {"start": 0, "end": 8, "label": "PER", "confidence": None}


@Language.component("test_annotate_touchy")
def touchy(doc):
    print("chatter that is no result")
    if doc.text == "crash":
        raise RuntimeError("cannot cope")
    if doc.text == "die" and multiprocessing.parent_process():
        os.kill(os.getpid(), signal.SIGKILL)
    return doc


@pytest.fixture(scope="module")
def ruler(tmp_path_factory):
    nlp = spacy.blank("xx")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Ana Reis"}])
    nlp.add_pipe("test_annotate_touchy")
    path = tmp_path_factory.mktemp("ruler")
    nlp.to_disk(path)
    return path


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def annotate(*arguments, status=0, **options):
    result = CliRunner().invoke(
        app, ["annotate", *map(str, arguments)], catch_exceptions=False, **options
    )
    assert result.exit_code == status, result.output
    return result


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def parse(output):
    return [json.loads(line) for line in output.splitlines()]


def test_other_fields_are_kept_and_old_entities_replaced(ruler):
    other = {"id": 7, "meta": {"by": "é\ud83d"}, "labels": ["sport"], "text": "Ana Reis\u2028rows"}
    result = annotate(ruler, "-", "-", input=lines({**other, "label": [[4, 8, "X"]]}, {"text": ""}))
    assert parse(result.stdout) == [{**other, "spans": [ANA]}, {"text": "", "spans": []}]
    assert "new entities in place of 'label'" in result.stderr
    assert "Annotating" in result.stderr
    assert "Wrote 2 documents with 1 entity" in result.stderr


def test_a_folder_of_texts(ruler, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "10.txt").write_bytes("Ana Reis\r\nO rio\r\n".encode("utf-16"))
    (tmp_path / "in" / "9.txt").write_bytes(b"caf\xe9")
    annotate(ruler, "in", "out.jsonl.gz")
    assert parse(gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes())) == [
        {"source": str(Path("in/9.txt")), "text": "café", "spans": []},
        {"source": str(Path("in/10.txt")), "text": "Ana Reis\r\nO rio\r\n", "spans": [ANA]},
    ]


@pytest.mark.parametrize(
    ("content", "flags", "texts"),
    [
        ("Ana Reis\n\n{rows}\n", [], ["Ana Reis\n\n{rows}\n"]),
        ("Ana Reis\n\n{rows}\n", ["--input-format", "lines"], ["Ana Reis", "", "{rows}"]),
        ("Ana B-X\nReis O\n\nrows O\n", [], ["Ana Reis rows "]),
        ("Ana\tX\nReis\tX\nrows\tO\n", [], ["Ana Reis rows "]),
        ("Ana\nReis\n\nrows\n", ["--input-format", "columns"], ["Ana Reis rows "]),
        ('{"body": "Ana Reis"}', ["--text-key", "body"], ["Ana Reis"]),
    ],
)
def test_the_forms_of_standard_input(ruler, content, flags, texts):
    records = parse(annotate(ruler, "-", "-", *flags, input=content).stdout)
    assert [record.get("text", record.get("body")) for record in records] == texts
    assert records[0]["spans"] == [ANA]


@pytest.mark.parametrize("output", ["out.jsonl", "out.spacy", "out.conll", "out.conll.gz"])
@pytest.mark.parametrize("source", ["gold.conll", "gold.spacy"])
def test_gold_entities_are_no_presets_and_the_output_reads_back(ruler, tmp_path, source, output):
    gold = "Ana O\nReis B-X\nrows I-X\n\nBo B-X\n-DOCSTART-\nfar O\n"
    (tmp_path / "gold.conll").write_text(gold)
    DocBin(docs=read_docs("gold.conll", NLP)).to_disk("gold.spacy")
    annotate(ruler, source, output)
    sentence_mark = "" if output == "out.jsonl" else "| "
    assert marked(read_docs(output, NLP)) == [f"[Ana Reis:PER] rows {sentence_mark}Bo", "far"]


BAD = lines({"text": "a"}, {"txt": "b"}, {"text": "crash"}, {"text": "a" * 21}, {"text": "c"})


def test_a_bad_record_stops_the_job_and_leaves_the_output_alone(ruler, tmp_path):
    (tmp_path / "out.jsonl").write_text("old")
    result = annotate(ruler, "-", "out.jsonl", "--batch-size", 1, input=BAD, status=1)
    assert "Error: <stdin>:2: the record has no field 'text'" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_bad_records_can_be_skipped_but_each_is_reported(ruler):
    result = annotate(ruler, "-", "-", "--skip-bad", "--max-length", 20, input=BAD)
    assert [record["text"] for record in parse(result.stdout)] == ["a", "c"]
    for report in ":2: the record", ":3: cannot annotate", ":4: the text has 21 characters":
        assert f"Skipped: <stdin>{report}" in result.stderr
    assert "skipped 3 bad records" in result.stderr
    assert "Every" in annotate(ruler, "-", "-", "--skip-bad", input=lines({}), status=1).stderr


def test_a_bad_file_in_a_folder_can_be_skipped(ruler, tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.7")
    (tmp_path / "b.txt").write_text("b")
    assert "a.pdf:1: this is a PDF" in annotate(ruler, ".", "-", status=1).stderr
    assert len(parse(annotate(ruler, ".", "-", "--skip-bad").stdout)) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in.jsonl", "in.jsonl"], "part of the input"),
        (["in.jsonl", "out.csv"], "--output-format"),
        (["absent", "out.jsonl"], "absent: No such file"),
        (["in.jsonl", "out.jsonl", "-n", 2, "--gpu-id", 0], "one process"),
        (["in.jsonl", "out.jsonl", "--ray"], "spacy-nsr[ray]"),
        (["table.csv", "out.jsonl"], "table.csv:2: this looks like a table of texts"),
    ],
)
def test_bad_arguments(ruler, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "ray", None)
    (tmp_path / "in.jsonl").write_text(lines({"text": "a"}))
    (tmp_path / "table.csv").write_text("id,text\n1,Ana Reis rows far\n2,Bo swims to Oslo\n")
    assert message in annotate(ruler, *arguments, status=1).stderr


@pytest.mark.skipif(multiprocessing.get_start_method() != "fork", reason="needs a forked component")
def test_a_dead_worker_is_an_error(ruler, tmp_path):
    result = annotate(ruler, "-", "out.jsonl", "-n", 2, input=lines({"text": "die"}), status=1)
    assert "A worker process died" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_trained_model_in_one_process_or_two(trained_nlp, trained_path, tmp_path):
    texts = [example.text for example in sample_examples("dev", trained_nlp)][:12]
    (tmp_path / "in.jsonl").write_text(lines(*({"text": t, "id": i} for i, t in enumerate(texts))))
    expected = [
        [
            (e.start_char, e.end_char, e.label_, pytest.approx(get_confidence(e), abs=1e-4))
            for e in doc.ents
        ]
        for doc in trained_nlp.pipe(texts)
    ]
    assert all(expected)

    one = annotate(trained_path, "in.jsonl", "-", "--batch-size", 2).stdout
    assert [[tuple(span.values()) for span in r["spans"]] for r in parse(one)] == expected
    assert annotate(trained_path, "in.jsonl", "-", "--batch-size", 2, "-n", 2).stdout == one

    annotate(trained_path, "in.jsonl", "out.spacy")
    docs = list(read_docs("out.spacy", trained_nlp))
    assert [doc.user_data["id"] for doc in docs] == list(range(12))
    found = [
        [(e.start_char, e.end_char, e.label_, get_confidence(e)) for e in d.ents] for d in docs
    ]
    assert found == expected


def test_corrections_come_back_as_gold(ruler, tmp_path):
    annotate(ruler, "-", "out.jsonl", input=lines({"text": "Ana Reis rows to Oslo"}))
    [record] = parse((tmp_path / "out.jsonl").read_text())
    record["spans"][0]["end"] = 3
    record["spans"].append({"start": 17, "end": 21, "label": "LOC"})
    (tmp_path / "corrected.jsonl").write_text(lines(record))
    assert marked(read_docs("corrected.jsonl", NLP)) == ["[Ana:PER] Reis rows to [Oslo:LOC]"]
