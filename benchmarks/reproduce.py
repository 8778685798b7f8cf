"""Train the runs that answer to the papers, one to a core, and write docs/results.md's tables."""

import multiprocessing
import os
from fnmatch import fnmatch
from typing import Annotated

import typer

from .measuring import publish
from .paper_tables import TABLES
from .runs import REPRODUCTIONS
from .scoring import train_and_score


def runs_matching(pattern: str) -> list[str]:
    names = (f"{system}-{run.seed}" for system, runs in REPRODUCTIONS.items() for run in runs)
    return [name for name in names if fnmatch(name, pattern)]


def work(name: str) -> str:
    train_and_score(name)
    return name


def write_tables() -> None:
    for name, table in TABLES.items():
        publish("results.md", name, table())


def main(pattern: Annotated[str | None, typer.Argument()] = None, jobs: int = 2) -> None:
    """PATTERN chooses runs by name, as "nl-*" does. With none, only write the tables."""
    if pattern is not None:
        if not (waiting := runs_matching(pattern)):
            names = ", ".join(runs_matching("*"))
            raise typer.BadParameter(f"no run matches {pattern}. There are: {names}.")
        os.environ["OMP_NUM_THREADS"] = "1"
        with multiprocessing.get_context("spawn").Pool(jobs, maxtasksperchild=1) as pool:
            for done, name in enumerate(pool.imap_unordered(work, waiting), 1):
                print(f"Finished {name}: {done} of {len(waiting)}.", flush=True)
    write_tables()


if __name__ == "__main__":
    typer.run(main)
