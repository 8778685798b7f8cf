"""What works in an install that only tags."""

import subprocess
import sys
from importlib import metadata

from packaging.requirements import Requirement

from tests.support import ROOT, SAMPLE

TRAINING_ONLY = {"torch", "scipy", "threadpoolctl"}
PROGRAM = f"""
import sys
from importlib import metadata

sys.modules.update(dict.fromkeys({TRAINING_ONLY}))  # Importing them now fails.
# Other libraries' components, such as spacy-transformers', would not be installed.
installed = map(metadata.distribution, ["spacy-nsr", "spacy-legacy", "spacy-loggers"])
points = [point for each in installed for point in each.entry_points]
import catalogue
catalogue.AVAILABLE_ENTRY_POINTS = metadata.EntryPoints(points)

import spacy_nsr
from spacy_nsr.cli import app

model, data = sys.argv[1:]
assert spacy_nsr.load("en_nsr")("Maria Okafor left.").ents[0].label_ == "PERSON"
for command in (
    ["annotate", model, data, "entities.jsonl"],
    ["annotate", model, data, "redacted.jsonl", "--redact"],
    ["evaluate", model, data],
    ["report", model, data, "--output", "report.html"],
):
    assert not app(command, standalone_mode=False), command
for start in [], ["--start-from", model]:
    assert app(["train", data, "--output", "model", *start], standalone_mode=False) == 1
"""


def test_all_but_training_works_and_that_says_what_to_install(trained_path, tmp_path):
    command = [sys.executable, "-c", PROGRAM, str(trained_path), str(SAMPLE / "dev.conll")]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("pip install torch") == 2
    assert all((tmp_path / name).stat().st_size for name in ("entities.jsonl", "report.html"))


def test_the_requirements_for_tagging_are_all_the_others():
    lines = (ROOT / "requirements-tagging.txt").read_text().splitlines()[1:]
    needed = map(Requirement, metadata.requires("spacy-nsr"))
    expected = {each for each in needed if not each.marker and each.name not in TRAINING_ONLY}
    assert set(map(Requirement, lines)) == expected
