"""The ready-made models beside other pipelines, for docs/ready-models.md."""

from pathlib import Path

import typer

import spacy_nsr
from scripts.ready.scoring import scores

from .measuring import publish, record, recorded

COLUMNS = {
    "en": ["en_core_web_sm", "en_core_web_lg", "en_nsr"],
    "xx": ["xx_ent_wiki_sm", "xx_nsr", "teacher"],
}


def main(pipeline: str, corpora: Path, name: str = "", limit: int = 0) -> None:
    """CORPORA is a folder of column files. --limit reads only so many characters of each."""
    nlp = spacy_nsr.load(pipeline)
    nlp.select_pipes(disable=[n for n in nlp.pipe_names if n in ("tagger", "lemmatizer")])
    record(f"ready-{name or pipeline}", {"f1": scores(nlp, corpora, limit)})
    results = recorded()
    for lang, columns in COLUMNS.items():
        found = [results.get(f"ready-{column}", {}).get("f1", {}) for column in columns]
        rows = [
            [f"`{corpus}`", *(f"{100 * f1[corpus]:.1f}" if corpus in f1 else "" for f1 in found)]
            for corpus in found[columns.index(f"{lang}_nsr")]
        ]
        heads = [f"`{column}`" if "_" in column else f"The {column}" for column in columns]
        publish("ready-models.md", lang, [["F1", *heads], *rows])


if __name__ == "__main__":
    typer.run(main)
