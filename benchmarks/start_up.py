"""How long a new process takes to its first entities, and its memory. Writes docs/benchmarks.md."""

import subprocess
import time
from functools import partial

import typer

from .measuring import medians, peak_megabytes, publish, record

PROGRAMS = {
    "`import spacy`": "import spacy",
    "The first entities of `en_nsr`": (
        "import spacy_nsr; assert spacy_nsr.load('en_nsr')('Maria Okafor joined Siemens.').ents"
    ),
}


def main(python: str, repeats: int = 9) -> None:
    """PYTHON is the interpreter of an environment that only tags."""
    megabytes = {}

    def seconds(name: str) -> float:
        start = time.perf_counter()
        program = f"{PROGRAMS[name]}; print(open('/proc/self/status').read())"
        megabytes[name] = peak_megabytes(
            subprocess.check_output([python, "-c", program], text=True)
        )
        return time.perf_counter() - start

    times = medians({name: partial(seconds, name) for name in PROGRAMS}, repeats)
    record("start-up", {"seconds": times, "megabytes": megabytes})
    least = min(times.values())
    rows = [
        [name, f"{spent:.2f} ({spent / least:.2f}x)", f"{megabytes[name]:.0f}"]
        for name, spent in times.items()
    ]
    publish("benchmarks.md", "start-up", [["A new process", "Seconds", "Peak MB"], *rows])


if __name__ == "__main__":
    typer.run(main)
