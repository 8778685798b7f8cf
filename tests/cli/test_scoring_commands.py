"""`evaluate`, `compare`, `inspect` and `report`, as a user runs them."""

import json
import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from spacy_nsr.cli import app
from tests.evaluation.builders import ruler

DOCUMENT = "-DOCSTART- O\n\nJordan B-PER\nleft O\nOslo B-LOC\n\nJordan B-LOC\nslept O\n\n"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    ruler(Jordan="PER").to_disk(folder / "weak")
    ruler(Jordan="PER", Oslo="LOC").to_disk(folder / "strong")
    ruler(Jordan="PERSON").to_disk(folder / "foreign")
    ruler(Jordan="PERSON", Oslo="GPE", slept="ACT").to_disk(folder / "other")
    return folder


@pytest.fixture(autouse=True)
def gold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gold.conll").write_text(DOCUMENT * 6)


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_evaluate_prints_a_table_and_writes_json_and_tags(models):
    result = run("evaluate", models / "weak", "gold.conll", "-o", "s.json", "--conlleval", "tags")
    assert "All entities 50.00 33.33 40.00 18 12 6" in rows(result)
    assert "LOC 0.00 0.00 0.00 12 0 0" in rows(result)
    assert "Repeated mentions 50.00 50.00 50.00 12 12 6" in rows(result)
    assert "within a document: 0 (6 in the gold data)" in result.stdout
    scores = json.loads(Path("s.json").read_text())
    assert scores["ents_f"] == pytest.approx(0.4)
    assert scores["ents_per_type"]["PER"]["r"] == 1
    assert Path("tags").read_text().count("Jordan B-LOC B-PER\n") == 6


def test_evaluate_reports_confidence(trained_path):
    sample = Path(__file__).parents[2] / "assets/sample/test.conll"
    result = run("evaluate", trained_path, sample, "--output", "s.json")
    scores = json.loads(Path("s.json").read_text())
    assert scores["confidence"]["count"] == scores["counts"]["predicted"] > 0
    assert f"calibration error {scores['confidence']['calibration_error']:.3f}" in result.stdout


def test_evaluate_warns_of_what_distorts_the_scores(models):
    assert "as errors: PERSON" in run("evaluate", models / "foreign", "gold.conll").stderr
    assert "found no entities" in run("evaluate", "blank:en", "gold.conll").stderr
    Path("partial.conll").write_text(DOCUMENT.replace("Jordan B-LOC", "Jordan -") * 2)
    result = run("evaluate", models / "weak", "partial.conll")
    assert "not scored: 2" in result.stderr and "label some documents in full" in result.stderr
    assert "Agreement" in result.stdout and "F1" not in result.stdout


def write_gold(name, label):
    spans = [{"start": 0, "end": 6, "label": label}, {"start": 12, "end": 16, "label": "Name"}]
    Path(name).write_text(json.dumps({"text": "Jordan left Oslo", "spans": spans}))


@pytest.mark.parametrize("command", [["evaluate"], ["compare", "blank:en"], ["report"]])
def test_a_file_name_need_not_be_utf8(models, command):
    name = os.fsdecode(b"caf\xe9.jsonl")
    write_gold(name, "LOC")
    run(*command, models / "weak", name, "-o", "out")
    assert "caf" in Path("out").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", [["evaluate", "m"], ["compare", "m", "m"], ["inspect"]])
def test_no_label_or_file_name_starts_a_line(command):
    ruler(Oslo="LOC\nForged").to_disk("m")
    write_gold("a\nForged.jsonl", "PER\nForged")
    output = run(*command, "a\nForged.jsonl").output + run(*command, "b\nForged", status=1).output
    assert "\\nForged" in output
    assert not any(line.lstrip().startswith("Forged") for line in output.splitlines())


@pytest.mark.parametrize(
    ("flags", "row"),
    [
        (["--labels", "Name, full"], "0.00 0.00 0.00 1 0 0"),
        (["--labels", "Name, full,Name"], "0.00 0.00 0.00 2 0 0"),
        (["--map", "Name, full=PER", "--labels", "PER"], "100.00 100.00 100.00 1 1 1"),
        (["--map", "PER=Name, full,Name=X"], "100.00 50.00 66.67 2 1 1"),
    ],
)
def test_a_label_may_hold_a_comma(models, flags, row):
    write_gold("gold.jsonl", "Name, full")
    result = run("evaluate", models / "weak", "gold.jsonl", *flags)
    assert f"All entities {row}" in rows(result)
    assert "which no gold" not in result.stderr


def test_the_suggested_flags_score_across_label_sets(models):
    notice = run("evaluate", models / "other", "gold.conll").stderr
    flags = notice.partition("hardly overlap")[2].partition("Try: ")[2].split()
    assert flags == ["--map", "GPE=LOC,PERSON=PER", "--labels", "LOC,PER"]
    result = run("evaluate", models / "other", "gold.conll", *flags, "--conlleval", "tags")
    assert "All entities 66.67 66.67 66.67 18 18 12" in rows(result)
    assert "Notice" not in result.stderr
    assert (
        "Oslo B-LOC B-LOC\n" in Path("tags").read_text() and "ACT" not in Path("tags").read_text()
    )
    result = run("compare", models / "strong", models / "other", "gold.conll", *flags)
    assert "B - A: +0.00" in result.stdout
    assert "hardly" in run("compare", models / "strong", models / "other", "gold.conll").stderr


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--map", "PERSON"], 1, "'PERSON', which is no pair"),
        (["--map", "A=B C=D"], 1, "Put a comma"),
        (["--map", "A=B", "--map", "A=C"], 1, "both B and C"),
        (["--labels", ","], 1, "--labels is empty"),
        (["--map", "person=PER"], 0, "--map names person, which no gold or predicted entity has"),
        (["--labels", "LOC, Per"], 0, "--labels names Per, which"),
    ],
)
def test_slips_in_the_label_flags(models, flags, status, message):
    assert message in run("evaluate", models / "other", "gold.conll", *flags, status=status).stderr


def test_evaluate_says_where_the_mistakes_are(models):
    result = run("evaluate", models / "weak", "gold.conll", "-o", "s.json")
    assert {
        "Missed: 6",
        "6 x [Oslo] LOC",
        "gold.conll:5 Jordan left [Oslo] Jordan slept",
        "Spurious: 0",
        "6 x LOC as PER",
        "6 x [Jordan] PER; gold: [Jordan] LOC",
    } <= set(rows(result))
    [case] = json.loads(Path("s.json").read_text())["mistakes"]["wrong_label"]["cases"]
    assert (case["count"], case["predicted"]) == (6, {"text": "Jordan", "label": "PER"})
    assert [place["source"] for place in case["places"][:2]] == ["gold.conll:7", "gold.conll:16"]


@pytest.mark.parametrize("command", [["evaluate"], ["compare", "blank:en"], ["report"]])
def test_a_failure_or_a_slip_loses_no_file(command):
    Path("old").write_text("kept")
    assert "--force" in run(*command, "blank:en", "gold.conll", "-o", "old", status=1).stderr
    result = run(*command, "blank:en", "missing.conll", "-o", "old", "--force", status=1)
    assert "missing.conll" in result.stderr
    assert Path("old").read_text() == "kept"
    result = run(*command, "blank:en", "gold.conll", "-o", "./gold.conll", status=1)
    assert "also the input" in result.stderr
    result = run(*command, "blank:en", ".", "-o", "gold.conll", status=1)
    assert "inside the input folder" in result.stderr
    assert Path("gold.conll").read_text() == DOCUMENT * 6


def test_spans_that_split_a_token_are_scored_and_counted_as_lost(models):
    spans = [{"start": 0, "end": 3, "label": "PER"}, {"start": 12, "end": 16, "label": "LOC"}]
    Path("gold.jsonl").write_text(json.dumps({"text": "Jordan left Oslo", "spans": spans}))
    result = run("evaluate", models / "strong", "gold.jsonl", "--conlleval", "tags")
    assert "All entities 50.00 50.00 50.00 2 2 1" in rows(result)
    assert "split a token: 1" in result.stderr
    assert "Jor B-PER B-PER\ndan O I-PER\n" in Path("tags").read_text()
    assert {
        "Entities lost to tokenisation in plain text (spacy_nsr.Tokenizer.v1): 1 of 2",
        "gold.jsonl:1 [Jor]dan left Oslo",
    } <= set(rows(run("inspect", "gold.jsonl")))


def test_compare(models):
    result = run("compare", models / "weak", models / "strong", "gold.conll", "-o", "c.json")
    assert {"A 50.00 33.33 40.00", "B 66.67 66.67 66.67"} <= set(rows(result))
    assert "B - A: +26.67" in result.stdout
    assert "interval: +26.67 to +26.67" in result.stdout
    assert "has only 6" in result.stderr
    comparison = json.loads(Path("c.json").read_text())
    # B wins every document, so only swapping none or all is as extreme.
    assert comparison["p_value"] == pytest.approx(2 / 2**6)
    assert comparison["difference"] == pytest.approx(comparison["b"]["ents_f"] - 0.4)


def test_compare_on_one_document_says_how_to_get_a_test(models):
    Path("one.conll").write_text(DOCUMENT)
    result = run("compare", models / "weak", models / "strong", "one.conll")
    assert "no interval" in result.stdout
    assert "--split-every" in result.stderr


def test_inspect_gives_places_and_says_what_it_left_out():
    result = run("inspect", "gold.conll", "--limit", 2)
    assert {"Documents 6 5 5 5", "Sentences 12 2 2 3", "LOC 12 66.7%"} <= set(rows(result))
    assert "LOC gold.conll:7 Jordan left Oslo [Jordan] slept" in rows(result)
    assert "Skip edges: 6 by the default rule" in result.stdout
    assert "and 4 more" in result.stdout
    assert run("inspect", "gold.conll", "--limit", 0).stdout.count("[Jordan]") == 12


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        ("Ann B-PER\nmet O\nAnn B-PER\n", "They can"),
        ("Ann B-PER\nmet O\nAnn B-LOC\n", "Doubtful"),
        ("Ann B-PER\nmet O\nBo B-PER\n", "Hardly"),
        ("ann B-PER\nmet O\nann B-PER\n", "They can"),
        ("1996 B-DATE\nor O\n1996 B-DATE\n", "Not by the default rule"),
        ("Ann O\nmet O\n", "Cannot say"),
    ],
)
def test_inspect_says_whether_skip_edges_can_help(rows, verdict):
    Path("data.conll").write_text(f"-DOCSTART- O\n\n{rows}")
    assert f"Will skip edges help? {verdict}" in run("inspect", "data.conll").stdout


def test_report_scores_gold_data_unless_told_not_to(models):
    run("report", models / "weak", "gold.conll")
    assert "40.00" in Path("report.html").read_text(encoding="utf-8")
    run("report", models / "weak", "gold.conll", "--no-gold", "--force")
    assert "Precision" not in Path("report.html").read_text(encoding="utf-8")


def test_report_reads_plain_text(models):
    Path("story.txt").write_text("Jordan left Oslo.\nThen it rained.\n")
    run("report", models / "strong", "story.txt", "--output", "out/story.html")
    page = Path("out/story.html").read_text(encoding="utf-8")
    assert page.count('<mark class="entity"') == 2
    assert "Precision" not in page


@pytest.mark.parametrize("arguments", [["story.txt"], ["gold.conll", "--no-gold"]])
def test_report_takes_a_text_longer_than_the_pipeline_would(arguments):
    nlp = ruler(Jordan="PER")
    nlp.max_length = 10
    nlp.to_disk("model")
    Path("story.txt").write_text("Jordan left Oslo at last.\n")
    run("report", "model", *arguments, "--max-tokens", 2)
    assert "Shown: the first 2 of" in Path("report.html").read_text(encoding="utf-8")
