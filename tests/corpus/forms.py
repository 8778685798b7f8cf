"""Documents as plain data, and a writer that knows nothing of the reader."""

import csv
import io
import os
import warnings
from dataclasses import dataclass

from hypothesis import HealthCheck, settings
from spacy.vocab import Vocab

from spacy_nsr import read_conll

SEEDED = settings(
    max_examples=int(os.environ.get("SPACY_NSR_EXAMPLES", 200)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
PREFIXES = {"iob2": "BIIB", "bioes": "BIES", "bilou": "BILU", "bmes": "BMES", "ioe": "IIEE"}


def plain(docs):
    """Docs as lists of sentences, each `(words, [(start, end, label), ...])`."""
    return [
        [
            (
                [token.text for token in sent],
                [(e.start - sent.start, e.end - sent.start, e.label_) for e in sent.ents],
            )
            for sent in doc.sents
        ]
        for doc in docs
    ]


def marked(docs):
    """Docs as strings such as `[Ana Reis:PER] left | She ?sang`: `|` ends a sentence."""
    texts = []
    for doc in docs:
        words = [("?" if token.ent_iob == 0 else "") + token.text for token in doc]
        for entity in doc.ents:
            words[entity.start] = "[" + words[entity.start]
            words[entity.end - 1] += f":{entity.label_}]"
        starts = ["| " if token.i and token.is_sent_start else "" for token in doc]
        texts.append(" ".join(start + word for start, word in zip(starts, words, strict=True)))
    return texts


def read(path, content, **options):
    """Write a file and read it, giving its Docs and the notices."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        docs = list(read_conll(path, Vocab(), **options))
    return docs, [str(warning.message) for warning in caught]


def encode_tags(size, entities, scheme, joint="-", lower=False):
    tags = ["o" if lower else "O"] * size
    previous = None
    for start, end, label in entities:
        if scheme == "bare":
            prefixes = [""] * (end - start)
        elif scheme == "iob1":
            prefixes = ["B" if previous == (start, label) else "I"] + ["I"] * (end - start - 1)
        else:
            first, inside, last, single = PREFIXES[scheme]
            prefixes = [first, *inside * (end - start - 2), last] if end - start > 1 else [single]
        for i, prefix in enumerate(prefixes, start):
            tags[i] = f"{prefix.lower() if lower else prefix}{joint}{label}" if prefix else label
        previous = end, label
    return tags


@dataclass
class Form:
    scheme: str = "iob2"
    joint: str = "-"
    lower: bool = False
    separator: str = "\t"
    columns: tuple = ("token", "tag")
    header: bool = False
    title: bool = False
    document_mark: str = "-DOCSTART- -X- O"
    mark_after: bool = False
    comments: bool = False
    blank: str = ""
    newline: str = "\n"
    encoding: str = "utf-8"

    def write(self, documents):
        lines = ["Exported for the harbour project", ""] * self.title
        lines += [self._join(self.columns)] * self.header
        offset = 0
        for number, sentences in enumerate(documents):
            mark = [self.document_mark.format(number)]
            lines += [] if self.mark_after else mark
            for words, entities in sentences:
                lines += [f"# text = {' '.join(words)}"] * self.comments
                tags = encode_tags(len(words), entities, self.scheme, self.joint, self.lower)
                for i, (word, tag) in enumerate(zip(words, tags, strict=True)):
                    cells = {"token": word, "tag": tag, "id": i + 1, "blank": "_"}
                    cells |= {"start": offset, "end": offset + len(word)}
                    cells |= {"pos": ["NNP", "VBZ", "DT"][i % 3], "chunk": ["B-NP", "I-VP"][i % 2]}
                    lines.append(self._join([str(cells[name]) for name in self.columns]))
                    offset += len(word) + 1
                lines.append(self.blank)
            lines += mark if self.mark_after else []
        return self.newline.join(lines).encode(self.encoding)

    def _join(self, cells):
        if self.separator not in ",;":
            return self.separator.join(cells)
        line = io.StringIO()
        csv.writer(line, delimiter=self.separator, lineterminator="").writerow(cells)
        return line.getvalue()
