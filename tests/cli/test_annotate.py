import gzip
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_nsr.annotation import annotator, job
from spacy_nsr.cli import app
from spacy_nsr.corpus import read_docs
from spacy_nsr.corpus.files import find_files
from spacy_nsr.pipeline.entities import get_confidence
from tests.corpus.forms import marked
from tests.support import ROOT, sample_examples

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
    if doc.text == "spoil":
        doc.vocab.cfg["spoilt"] = True
    elif doc.vocab.cfg.get("spoilt"):
        raise ValueError("the weights are gone")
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
    assert "\r" not in result.stderr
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
    result = annotate(ruler, "-", "out.jsonl", "--batch-size", 1, "--force", input=BAD, status=1)
    assert "Error: <stdin>:2: the record has no field 'text'" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("output", ["gold.jsonl", "gold.spacy", "gold.conll.gz"])
def test_an_output_that_exists_is_replaced_only_by_force(ruler, output):
    Path(output).write_bytes(b"mine")
    assert "--force" in annotate(ruler, "-", output, input="Ana Reis", status=1).stderr
    assert Path(output).read_bytes() == b"mine"
    annotate(ruler, "-", output, "--force", input="Ana Reis")
    assert marked(read_docs(output, NLP)) == ["[Ana Reis:PER]"]


@pytest.mark.parametrize("paths", [("in.txt", "-"), (".", "-"), ("-", "in.txt")])
def test_the_shell_cannot_make_the_input_the_output(monkeypatch, paths):
    Path("in.txt").write_text("Ana Reis")
    with Path("in.txt").open("a+") as file, pytest.raises(ValueError, match="part of the input"):
        monkeypatch.setattr(sys, "stdin" if paths[0] == "-" else "stdout", file)
        job.check_apart(find_files(Path(paths[0])), Path(paths[1]))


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
        (["in.jsonl", "in.jsonl", "--force"], "part of the input"),
        ([".", "in.jsonl", "--force"], "part of the input"),
        (["in.jsonl", "out.csv"], "--output-format"),
        (["absent", "out.jsonl"], "absent: No such file"),
        (["in.jsonl", "out.jsonl", "-n", 2, "--gpu-id", 0], "one process"),
        (["in.jsonl", "out.jsonl", "--ray"], "pip install '.[ray]'"),
        (["in.jsonl", "out.jsonl", "--labels", "PER"], "Add --redact"),
        (["table.csv", "out.jsonl"], "table.csv:1: this looks like a table of texts"),
    ],
)
def test_bad_arguments(ruler, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "ray", None)
    (tmp_path / "in.jsonl").write_text(lines({"text": "a"}))
    (tmp_path / "table.csv").write_text("id,body\n1,Ana Reis rows far\n2,Bo swims to Oslo\n")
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


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "in.csv",
            'id,text,day\n1,"Ana Reis, ""here""\nand there",mon\n\n2,Thanks,tue\n',
            [
                {"id": "1", "day": "mon", "text": 'Ana Reis, "here"\nand there'},
                {"id": "2", "day": "tue", "text": "Thanks"},
            ],
        ),
        ("in.tsv", 'Text\n"Hi" she said\nBye\n', [{"text": '"Hi" she said'}, {"text": "Bye"}]),
        ("in.txt", "text;n\n雨が止んだ。;1\n", [{"n": "1", "text": "雨が止んだ。"}]),
        ("in.csv", "sentence_id,text\n1,Bo\n1,rows\n", [{"text": "Bo rows "}]),
        ("in.csv", "text,tag\nBo,B-X\nrows,O\n", [{"text": "Bo rows "}]),
        ("in.tsv", "a\tDT\ntext\tNN\nis\tVBZ\n", [{"text": "a text is "}]),
        ("in.txt", "Call, text, or write\nsoon\n", [{"text": "Call, text, or write\nsoon\n"}]),
        ("in.txt", "a\r\r\nb", [{"text": "a\r\r\nb"}]),
        (
            "in.json",
            '[{"id": 3, "data": {"text": "Hi", "n": 1}}]',
            [{"id": 3, "n": 1, "text": "Hi"}],
        ),
        (
            "in.json",
            '{"id": 3, "tokens": ["a", "b"], "ner_tags": [0, 1]}',
            [{"id": 3, "text": "a b "}],
        ),
    ],
)
def test_what_a_document_is_and_what_is_kept(ruler, tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content.encode())
    records = parse(annotate(ruler, name, "-").stdout)
    assert all(record.pop("source").startswith(name) for record in records)
    assert [{k: v for k, v in r.items() if k != "spans"} for r in records] == expected


def test_a_text_with_an_unquoted_comma_is_a_bad_record(ruler, tmp_path):
    (tmp_path / "in.csv").write_text('id,text\n1,"two\nlines"\n2,Well, hello\n')
    assert "in.csv:4: the row has 3 cells" in annotate(ruler, "in.csv", "-", status=1).stderr


def test_columns_keep_a_word_like_a_mark_and_get_sentences(ruler):
    text = "Ana left. Bo stayed. Cy saw DOCSTART there."
    annotate(ruler, "-", "out.conll", input=text)
    assert marked(read_docs("out.conll", NLP)) == [
        "Ana left . | Bo stayed . | Cy saw DOCSTART there ."
    ]


def test_the_output_is_valid_json(ruler):
    result = annotate(ruler, "-", "-", input='{"text": "NaN", "a": 1e999, "b": [NaN, 0.5]}')
    assert result.stdout == '{"text": "NaN", "a": null, "b": [null, 0.5], "spans": []}\n'
    assert "become null" in result.stderr


def test_the_victims_of_a_failing_pipeline_are_not_skipped(ruler, tmp_path):
    texts = lines(*({"text": text} for text in ["a", "spoil", "b", "c"]))
    flags = ["--skip-bad", "--batch-size", 2]
    result = annotate(ruler, "-", "out.jsonl", *flags, input=texts, status=1)
    assert "Error: <stdin>:3: the pipeline fails" in result.stderr
    assert "the weights are gone" in result.stderr
    assert "Skipped" not in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", ["text", "columns"])
def test_new_words_do_not_pile_up(trained_nlp, trained_path, tmp_path, monkeypatch, form):
    texts = [f"{eg.text} " for eg in sample_examples("dev", trained_nlp)][:4]
    texts = [text + " ".join(f"w{i}x{j}" for j in range(50)) for i, text in enumerate(texts * 3)]
    columns = "".join("-DOCSTART-\n" + "\n".join(text.split()) + "\n" for text in texts)
    content = lines(*({"text": text} for text in texts)) if form == "text" else columns
    expected = annotate(trained_path, "-", "-", "--batch-size", 2, input=content).stdout

    nlp = spacy.load(trained_path)
    monkeypatch.setattr(annotator, "load_pipeline", lambda *_: nlp)
    monkeypatch.setattr(annotator, "_KEPT_WORDS", 10)
    assert annotate(trained_path, "-", "-", "--batch-size", 2, input=content).stdout == expected
    assert '"label": "PER"' in expected
    assert [f"w{i}x7" in nlp.vocab.strings for i in range(12)] == [True] * 2 + [False] * 10


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_a_terminated_job_leaves_nothing(tmp_path):
    command = [sys.executable, "-m", "spacy_nsr", "annotate", "blank:xx", "-", tmp_path / "o.jsonl"]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.01)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_aliases_are_written_as_ids(tmp_path):
    (source := tmp_path / "in.txt").write_text("Maria Okafor met Bo Lind. Okafor left.")
    result = CliRunner().invoke(app, ["annotate", "en_nsr", str(source), "-", "--aliases"])
    ids = [span["id"] for span in json.loads(result.stdout)["spans"]]
    assert ids == ["Maria Okafor", "Bo Lind", "Maria Okafor"]
