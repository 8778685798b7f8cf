"""The trained pipelines that come with the package, each in a folder beside this file."""

from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

NAMES = ("en_nsr", "xx_nsr")


def best_for(lang: str) -> str:
    return f"{lang}_nsr" if f"{lang}_nsr" in NAMES else "xx_nsr"


def locate(name: str | Path) -> str | Path:
    """The folder of a shipped pipeline. Any other name stays as it is."""
    return Path(__file__).with_name(name) if isinstance(name, str) and name in NAMES else name


def load(name: str | Path, **options: Any) -> Language:
    """`spacy.load`, which also knows the pipelines that come with the package, such as "en_nsr"."""
    return spacy.load(locate(name), **options)
