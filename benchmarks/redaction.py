"""Time to redact one long document, with a new name in every sentence, for docs/redact.md."""

import random
import tempfile
import time
from pathlib import Path

import typer

from .measuring import alone, peak_megabytes, publish, record, run_command

LENGTHS = (1_000_000, 10_000_000)
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in ("a", "e", "i", "o", "ur")]
SENTENCES = (
    "Mr {name} said that he would come on Monday.",
    "The bill went to Ms {name} at {name}@example.org, as she had asked us before she left.",
    "Ring Dr {name} on 212-555-{number} about order PO-{number}-B.",
)


def make_text(length: int) -> str:
    rng, sentences, size = random.Random(0), [], 0
    while size < length:
        name, number = "".join(rng.choices(SYLLABLES, k=4)).title(), rng.randrange(1000, 10_000)
        sentences.append(rng.choice(SENTENCES).format(name=name, number=number))
        size += len(sentences[-1]) + 1
    return " ".join(sentences)[:length]


def annotate(model: str, length: int, flags: list[str]) -> dict[str, float]:
    """The command's CPU time on one text, less its time on a short one."""
    spent = []
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.txt"), Path(folder, "out.jsonl")
        for size in 100, 100, length:  # The first run also imports.
            source.write_text(make_text(size))
            arguments = [model, source, output, "--force", "--max-length", length, *flags]
            start = time.process_time()
            run_command("annotate", *arguments)
            spent.append(time.process_time() - start)
    return {"seconds": spent[2] - spent[1], "megabytes": peak_megabytes()}


def main(model: str = "en_nsr") -> None:
    figures = {
        f"{length:,}": {
            "annotate": alone(annotate, model, length, []),
            "redact": alone(annotate, model, length, ["--redact"]),
        }
        for length in LENGTHS
    }
    record("redaction", figures)
    rows = [
        [length, *(f"{run['seconds']:.1f} s, {run['megabytes']:,.0f} MB" for run in runs.values())]
        for length, runs in figures.items()
    ]
    publish("redact.md", "time", [["Characters", "`annotate`", "With `--redact`"], *rows])


if __name__ == "__main__":
    typer.run(main)
