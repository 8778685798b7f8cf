"""Train the runs that answer to the papers, one to a core, and write docs/results.md's tables."""

import multiprocessing
import os
from collections import defaultdict
from fnmatch import fnmatch
from typing import Annotated

import typer

from .measuring import publish
from .paper_tables import TABLES
from .runs import REPRODUCTIONS
from .scoring import train_and_score


def jobs_for(pattern: str) -> list[list[str]]:
    """The matching runs. Those over one frozen transformer go together, and share its states."""
    jobs = defaultdict(list)
    for system, runs in REPRODUCTIONS.items():
        for run in runs:
            if fnmatch(name := f"{system}-{run.seed}", pattern):
                jobs[run.lang if run.system == "nsr_contextual" else name].append(name)
    return list(jobs.values())


def work(names: list[str]) -> list[str]:
    for name in names:
        train_and_score(name)
    return names


def write_tables() -> None:
    for name, table in TABLES.items():
        publish("results.md", name, table())


def main(pattern: Annotated[str | None, typer.Argument()] = None, jobs: int = 2) -> None:
    """PATTERN chooses runs by name, as "nl-*" does. With none, only write the tables."""
    if pattern is not None:
        if not (waiting := jobs_for(pattern)):
            names = ", ".join(name for job in jobs_for("*") for name in job)
            raise typer.BadParameter(f"no run matches {pattern}. There are: {names}.")
        os.environ["OMP_NUM_THREADS"] = "1"
        with multiprocessing.get_context("spawn").Pool(jobs, maxtasksperchild=1) as pool:
            for done, names in enumerate(pool.imap_unordered(work, waiting), 1):
                print(f"Finished {' and '.join(names)}: {done} of {len(waiting)}.", flush=True)
    write_tables()


if __name__ == "__main__":
    typer.run(main)
