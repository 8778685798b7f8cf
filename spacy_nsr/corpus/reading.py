"""Gold Docs from any supported file or folder."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from .docs import TokenSpan, remember_place, set_gold_entities
from .options import ReadOptions


def read_docs(path: str | Path, nlp: Language, **options: Any) -> Iterator[Doc]:
    """Read gold Docs from a column file, JSON Lines, a `.spacy` file or a folder of them."""
    ReadOptions(**options)
    path = Path(path)
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        if file.suffix == ".spacy":
            for number, doc in enumerate(DocBin().from_disk(file).get_docs(nlp.vocab), 1):
                remember_place(doc, f"{file}, document {number}")
                yield doc
        elif ".jsonl" in file.suffixes:
            for number, line in enumerate(_lines(file), 1):
                record = json.loads(line)
                doc = nlp.make_doc(record["text"])
                spans = [doc.char_span(s["start"], s["end"], s["label"]) for s in record["spans"]]
                doc.set_ents([span for span in spans if span is not None])
                remember_place(doc, f"{file}:{number}")
                yield doc
        else:
            yield from read_conll(file, nlp.vocab, **options)


def read_conll(path: str | Path, vocab: Vocab | None = None, **options: Any) -> Iterator[Doc]:
    """Read a column file as Docs with gold tokens, sentences and entities."""
    ReadOptions(**options)
    vocab = Vocab() if vocab is None else vocab
    rows: list[tuple[int, str, str, bool]] = []
    start = True
    for number, line in enumerate([*_lines(Path(path)), "-DOCSTART-"], 1):
        cells = line.split()
        if cells and cells[0] != "-DOCSTART-":
            rows.append((number, cells[0], cells[-1], start))
            start = False
            continue
        start = True
        if cells and rows:
            lines, words, tags, starts = map(list, zip(*rows, strict=True))
            doc = Doc(vocab, words=words, spaces=[True] * len(words), sent_starts=list(starts))
            spans: list[TokenSpan] = []
            for i, tag in enumerate(tags):
                if tag[:2] == "I-" and not starts[i] and tags[i - 1][2:] == tag[2:]:
                    spans[-1] = spans[-1]._replace(end=i + 1)
                elif tag[:2] in ("B-", "I-"):
                    spans.append(TokenSpan(i, i + 1, tag[2:]))
            set_gold_entities(doc, spans, [i for i, tag in enumerate(tags) if tag in "-_"])
            remember_place(doc, str(path), lines)
            yield doc
            rows = []


def _lines(path: Path) -> Iterator[str]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open(encoding="utf-8") as file:
        yield from file
