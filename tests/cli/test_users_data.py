"""What users' files hold must come through the commands unharmed, and harm nothing."""

import json
import re
from importlib import resources

import pytest
import spacy
from typer.testing import CliRunner

import spacy_nsr
from spacy_nsr.cli import app
from tests.support import ROOT


@pytest.fixture(autouse=True)
def _ruler_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nlp = spacy.blank("xx")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Ana"}])
    nlp.to_disk("ruler")


def run(*arguments):
    # With color, the runner leaves escape sequences in, as a terminal gets them.
    result = CliRunner().invoke(app, arguments, catch_exceptions=False, color=True)
    assert result.exit_code == 0, result.output
    return result.output


def test_a_span_that_splits_a_token_survives_converting(tmp_path):
    record = {"text": "Ana met Belmoras", "spans": [[0, 3, "PER"], [8, 15, "PER"]]}
    (tmp_path / "gold.jsonl").write_text(json.dumps(record))
    run("convert", "gold.jsonl", "gold.spacy")
    for gold in "gold.jsonl", "gold.spacy":
        assert re.search(r"All entities +100.00 +50.00 +66.67", run("evaluate", "ruler", gold))
    run("annotate", "ruler", "gold.spacy", "predicted.spacy")
    assert re.search(r"All entities( +100.00){3}", run("evaluate", "ruler", "predicted.spacy"))


def test_inspect_lists_stops_that_are_glued_to_names(tmp_path):
    (tmp_path / "in.conll").write_text("Ask O\nDravex. B-ORG\n\nAsk O\nBo B-PER\n")
    output = run("inspect", "in.conll", "--lang", "en")
    assert "the tokenizer splits off: 1\n  in.conll:2  Ask [Dravex.]" in output


@pytest.mark.parametrize(
    "command", ["inspect {}", "convert {} {}.spacy", "evaluate ruler {}", "compare ruler ruler {}"]
)
def test_names_and_labels_do_not_steer_the_terminal(tmp_path, command):
    name = "a\x1b[31m.jsonl"
    spans = [[0, 2, "X\x1b[31m"], [3, 5, "Y\x9b2J"]]
    (tmp_path / name).write_text(json.dumps({"text": "Bo Bo", "spans": spans}))
    output = run(*command.format(name, name).split())
    assert "\x1b" not in output and "\x9b" not in output
    assert r"a\x1b[31m.jsonl" in output and r"X\x1b[31m" in output


def test_the_package_has_a_version_and_types():
    assert f'\nversion = "{spacy_nsr.__version__}"' in (ROOT / "pyproject.toml").read_text()
    assert (resources.files("spacy_nsr") / "py.typed").is_file()
