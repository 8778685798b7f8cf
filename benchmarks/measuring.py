"""What the benchmarks share: timing, loading and recording."""

import contextlib
import fcntl
import json
import multiprocessing
import platform
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from spacy_nsr.batch import Factors
from spacy_nsr.cli import app
from spacy_nsr.corpus import read_docs
from spacy_nsr.corpus.examples import unlabelled_copy

RESULTS = Path(__file__).parent / "results.jsonl"
DOCS = Path(__file__).parent.parent / "docs"


def load(model: Path, gold: Path) -> tuple[Language, list[Doc]]:
    nlp = spacy.load(model)
    return nlp, list(read_docs(gold, nlp))


def inputs(nlp: Language, gold: list[Doc]) -> list[Doc]:
    return [unlabelled_copy(doc, nlp.vocab) for doc in gold]


def scored_windows(nlp: Language, docs: list[Doc]) -> Iterator[tuple[Doc, Factors]]:
    """What the component's decoder would be given, each with its Doc."""
    tagger = nlp.get_pipe("nsr_ner").tagger
    for doc in docs:
        for factors in tagger.factors(tagger.batch([doc])):
            yield from ((doc, window) for window in factors.windows())


def run_command(*arguments: object) -> None:
    """`spacy-nsr`, in this process."""
    if status := app(list(map(str, arguments)), standalone_mode=False):
        raise SystemExit(status)


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def medians(measures: Mapping[str, Callable[[], float]], repeats: int) -> dict[str, float]:
    """Take the measures in turn, so that a change in the machine's load meets them all."""
    rounds = [[measure() for measure in measures.values()] for _ in range(repeats)]
    return dict(zip(measures, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def alone(case: Callable, *arguments: Any) -> Any:
    """Run a function in a new process, whose peak memory and threads are its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        figures = pool.submit(case, *arguments).result()
    print(case.__name__, figures, flush=True)
    return figures


def peak_megabytes(status: str = "") -> float:
    """Of this process, or of the one whose /proc/self/status is given."""
    status = status or Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


@contextlib.contextmanager
def timing(owner: Any, name: str, spent: list[float]) -> Iterator[None]:
    """Note in `spent` how long each call of `owner.name` takes."""
    function = getattr(owner, name)

    def timed(*args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        result = function(*args, **kwargs)
        spent.append(time.perf_counter() - start)
        return result

    with mock.patch.object(owner, name, timed):
        yield


def processor() -> str:
    facts = dict(re.findall(r"(.+?)\s*: (.+)", Path("/proc/cpuinfo").read_text()))
    if "model name" not in facts:
        return platform.machine()
    return "{model name}, family {cpu family}, model {model}".format_map(facts)


def recorded() -> dict[str, dict[str, Any]]:
    return {result["name"]: result for result in map(json.loads, RESULTS.read_text().splitlines())}


def record(name: str, figures: dict[str, Any]) -> None:
    """Print the figures, and keep them with the commit and processor that they were measured on."""
    git = subprocess.run(["git", "rev-parse", "--short", "HEAD"], capture_output=True, text=True)
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.5g}"))
    result = {"name": name, "commit": git.stdout.strip(), "processor": processor(), **rounded}
    print(json.dumps(result))
    with RESULTS.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Runs may end together.
        results = recorded() | {name: result}
        RESULTS.write_text("".join(json.dumps(results[key]) + "\n" for key in sorted(results)))


def publish(page: str, name: str, rows: list[list[str]]) -> None:
    """Print a table. If the page has two lines `<!-- NAME -->`, put it between them."""
    lines = ["| " + " | ".join(row) + " |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]
    print(*lines, sep="\n")
    mark = f"<!-- {name} -->"
    parts = (DOCS / page).read_text(encoding="utf8").split(mark)
    if len(parts) == 3:
        parts[1] = "\n\n" + "\n".join(lines) + "\n\n"
        (DOCS / page).write_text(mark.join(parts), encoding="utf8")
