"""Gold Docs from any supported file or folder."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from spacy.lang.xx import MultiLanguage
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from .columns import ColumnFile
from .docs import BEGIN, OUTSIDE, UNKNOWN
from .errors import CorpusError, count, notice
from .formats import detect_format, find_files, read_docbin
from .jsonl import JsonFile
from .options import ReadOptions
from .source import Source

logger = logging.getLogger(__name__)


def read_docs(path: str | Path, nlp: Language, **options: Any) -> Iterator[Doc]:
    """Read gold Docs from a column file, JSON Lines, a `.spacy` file or a folder of them.

    The Docs belong to `nlp.vocab`, and `nlp.tokenizer` splits the texts of JSON Lines. `options`
    are the fields of `ReadOptions`. What was inferred is logged at the level INFO.
    """
    return _read(Path(path), nlp, ReadOptions(**options))


def read_conll(path: str | Path, vocab: Vocab | None = None, **options: Any) -> Iterator[Doc]:
    """Read a column file, or a folder of them, as Docs with gold tokens, sentences and entities.

    path: The file, which may be gzipped, or the folder.
    vocab: The vocabulary of the Docs, such as `nlp.vocab`. By default a new one.
    options: Overrides for what is otherwise inferred, such as `encoding="cp1250"`,
        `tag_column=-1` or `split_every=10`: the flags of `spacy-nsr convert`.

    Each token is followed by a space, and one whose tag is unknown has `ent_iob == 0`. Input that
    is broken or ambiguous raises a `ValueError` that names the file and the line.
    """
    if vocab is not None and not isinstance(vocab, Vocab):
        raise TypeError(f"vocab must be a Vocab, such as nlp.vocab, not {type(vocab).__name__}.")
    settings = replace(ReadOptions(**options), input_format="columns")
    return _read(Path(path), MultiLanguage().vocab if vocab is None else vocab, settings)


def _read(path: Path, nlp: Language | Vocab, options: ReadOptions) -> Iterator[Doc]:
    vocab = nlp if isinstance(nlp, Vocab) else nlp.vocab
    files, totals, readings = find_files(path), Totals(), Counter[str]()
    for file in files:
        before = totals.documents
        with Source(file, options.encoding) as source:
            name = source.name if files == [path] else str(path)
            kind = options.input_format or detect_format(source)
            check_splitting(source, kind, options)
            if kind == "columns":
                columns = ColumnFile(source, options)
                yield from map(totals.add, columns.docs(vocab, alone=len(files) == 1))
                readings[columns.describe()] += 1
            elif kind == "jsonl" and isinstance(nlp, Language):
                records = JsonFile(source, options)
                yield from map(totals.add, records.docs(nlp))
                readings[records.describe()] += 1
            elif kind == "spacy":
                yield from map(totals.add, read_docbin(source, vocab))
                readings["spaCy's binary format"] += 1
            else:
                raise CorpusError(
                    f"{source.name}: --input-format {kind} is raw text, which has no entities "
                    "to read. Give columns, jsonl or spacy."
                )
            if totals.documents == before and len(files) > 1:
                notice(f"{source.name}: the file holds no documents.")
    if not totals.documents:
        raise CorpusError(f"{name}:1: found no documents. Check that this is the right file.")
    log_readings(name, readings)
    totals.report(name)


def check_splitting(source: Source, kind: str, options: ReadOptions) -> None:
    """Say so where a request to cut documents has no effect."""
    if kind != "columns" and (options.split_at_blank_lines or options.split_every):
        notice(f"{source.name}: only column files are cut, so its documents stay as they are.")


def log_readings(name: str, readings: Counter[str]) -> None:
    """Log how the input was read: one line for each form that its files have."""
    for reading, files in readings.items():
        which = f" ({count(files, 'file')})" if readings.total() > 1 else ""
        logger.info("%s%s: %s", name, which, reading)


@dataclass
class Totals:
    """Counts over the Docs that have been read."""

    documents: int = 0
    sentences: int = 0
    tokens: int = 0
    unknown: int = 0
    outside: int = 0
    labels: Counter[str] = field(default_factory=Counter)

    def add(self, doc: Doc) -> Doc:
        self.documents += 1
        self.tokens += len(doc)
        if len(doc):
            iob, label, start = doc.to_array(["ENT_IOB", "ENT_TYPE", "SENT_START"]).T
            self.sentences += int((start == 1).sum()) if doc.has_annotation("SENT_START") else 0
            self.unknown += int((iob == UNKNOWN).sum())
            self.outside += int((iob == OUTSIDE).sum())
            self.labels.update(doc.vocab.strings[key] for key in label[iob == BEGIN] if key)
        return doc

    def report(self, name: str) -> None:
        parts = [count(self.documents, "document")]
        if self.sentences >= self.documents:
            parts.append(count(self.sentences, "sentence"))
        parts += [count(self.tokens, "token"), count(self.labels.total(), "entity")]
        if self.labels:
            shown = [f"{label} {n:,}" for label, n in sorted(self.labels.most_common(30))]
            parts[-1] += f" ({', '.join(shown)}{', ...' * (len(self.labels) > 30)})"
        if self.unknown:
            parts.append(f"{count(self.unknown, 'token')} with an unknown tag")
        logger.info("%s: %s", name, ", ".join(parts))

        if self.unknown and self.labels and not self.outside:
            notice(
                f"{name}: no token is tagged O, so a model cannot learn what is not an entity. "
                "The tags - and _ mean unknown; write O outside entities."
            )
        spellings: dict[str, str] = {}
        for label in self.labels:
            letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", label).casefold())
            if (other := spellings.setdefault(letters or label, label)) != label:
                notice(
                    f"{name}: the labels {other!r} and {label!r} differ only in case, accents or "
                    "punctuation, and are kept apart. Spell them alike if they are one."
                )
