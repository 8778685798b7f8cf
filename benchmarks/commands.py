"""The commands as a user runs them, on a small input and a large one, against `nlp.pipe` alone.

Each runs in a new process, so start-up counts. Judge `--n-process` by the clock on an idle machine.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from typing import Annotated

import typer
from spacy.tokens import Doc

from spacy_nsr.corpus import read_docs
from spacy_nsr.corpus.writers import to_gold_line
from spacy_nsr.loading import load_pipeline

from .measuring import record

_PIPE = """
import json, sys, spacy_nsr
texts = [json.loads(line)["text"] for line in open(sys.argv[2], encoding="utf8")]
for doc in spacy_nsr.load(sys.argv[1]).pipe(texts, batch_size=64): pass
"""
_COMMAND = "from spacy_nsr.__main__ import main; main()"
_TELL_OWN_TIME = "import atexit, time; atexit.register(lambda: print(time.process_time()))\n"


def commands(model: str, folder: Path) -> dict[str, list[object]]:
    texts, gold = folder / "texts.jsonl", folder / "gold.jsonl"
    annotate = [_COMMAND, "annotate", model, texts, folder / "out.jsonl", "--force"]
    return {
        "pipe": [_PIPE, model, texts],
        "annotate": annotate,
        "annotate-2": [*annotate, "--n-process", 2],
        "convert": [_COMMAND, "convert", gold, folder / "out.spacy", "--pipeline", model],
        "evaluate": [_COMMAND, "evaluate", model, gold],
        "report": [_COMMAND, "report", model, gold, "--output", folder / "out.html"],
        "tune": [_COMMAND, "tune", model, gold, "--output", folder / "tuned", "--held-out"],
    }


def write_inputs(docs: list[Doc], tokens: int, folder: Path) -> None:
    """The documents in turn, and again, until there are this many tokens."""
    with (folder / "texts.jsonl").open("w") as texts, (folder / "gold.jsonl").open("wb") as gold:
        lines = [(len(doc), json.dumps({"text": doc.text}), to_gold_line(doc)) for doc in docs]
        for length, text, labelled in cycle(lines):
            print(text, file=texts)
            gold.write(labelled)
            if (tokens := tokens - length) <= 0:
                break


def run(code: object, *arguments: object) -> dict[str, float]:
    """Seconds by the clock, of all processors, and of the first process alone."""
    command = [sys.executable, "-c", f"{_TELL_OWN_TIME}{code}", *map(str, arguments)]
    start, used = time.perf_counter(), _children_seconds()
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return {
        "clock": time.perf_counter() - start,
        "cpu": _children_seconds() - used,
        "parent_cpu": float(result.stdout.split()[-1]),
    }


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(
    model: Annotated[str, typer.Argument(help="A trained pipeline.")],
    gold: Annotated[Path, typer.Argument(help="Documents with its labels.")],
    tokens: Annotated[list[int] | None, typer.Option(help="[default: 5000, 500000]")] = None,
    only: Annotated[list[str] | None, typer.Option(help="A command to time.")] = None,
) -> None:
    docs = list(read_docs(gold, load_pipeline(model)))
    for size in tokens or (5_000, 500_000):
        with tempfile.TemporaryDirectory() as name:
            write_inputs(docs, size, Path(name))
            chosen = commands(model, Path(name)).items()
            figures = {key: run(*command) for key, command in chosen if not only or key in only}
        record(f"commands-{size}", figures)


if __name__ == "__main__":
    typer.run(main)
