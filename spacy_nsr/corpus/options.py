"""The overrides for the readers' guesses: keywords in Python, flags on the command line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

FORMATS = ("columns", "jsonl", "spacy", "brat", "pubtator", "table", "document", "text", "lines")
SCHEMES = ("iob1", "iob2", "ioe", "bioes", "bilou", "bmes", "bare")
SEPARATORS = {"tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CHOICES = {
    "input_format": FORMATS,
    "overlaps": ("longest", "refuse"),
    "empty": ("outside", "unknown"),
    "offsets": ("chars", "utf16"),
}


def _option(type: type, help: str, metavar: str | None = None, default: Any = None) -> Any:
    return field(default=default, metadata={"type": type, "help": help, "metavar": metavar})


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is left at `None` is inferred.

    A column is named by its header or by its number: 1 is the first and -1 the last.
    """

    input_format: str | None = _option(
        str,
        "columns, jsonl, spacy, brat or pubtator; for raw text, text, lines, table or document.",
        "NAME",
    )
    encoding: str | None = _option(str, "The text encoding, such as cp1250.", "NAME")
    separator: str | None = _option(
        str, "Between columns: tab, space, comma, semicolon or a character.", "NAME"
    )
    quotes: bool | None = _option(bool, "Whether cells are quoted as in CSV.")
    comments: bool | None = _option(bool, "Whether lines that start with # are comments.")
    skip_lines: int | None = _option(int, "The number of title lines to skip.", "N")
    header: bool | None = _option(bool, "Whether the first row names the columns.")
    token_column: int | str | None = _option(
        str, "The column of tokens: its header or number (1 is the first, -1 the last).", "COLUMN"
    )
    tag_column: int | str | None = _option(str, "The column of entity tags, or none.", "COLUMN")
    tag_key: str | None = _option(str, "The tag's key in a CoNLL-U MISC cell.", "KEY")
    sentence_column: int | str | None = _option(
        str, "The column that marks sentences, or none.", "COLUMN"
    )
    document_column: int | str | None = _option(
        str, "The column that names each row's document, or none.", "COLUMN"
    )
    scheme: str | None = _option(str, f"The tagging scheme: {', '.join(SCHEMES)}.", "NAME")
    entity_type: str | None = _option(str, "The type for tags that have none (B, I).", "LABEL")
    split_at_blank_lines: bool = _option(
        bool, "Start a new document at each blank line of a column file.", default=False
    )
    split_every: int | None = _option(
        int, "Cut a column file's documents after every N sentences.", "N"
    )
    text_key: str | None = _option(str, "The JSON field or table column of the text.", "KEY")
    spans_key: str | None = _option(
        str, "The JSON field, or the span group, that holds the entities.", "KEY"
    )
    tag_names: str | Sequence[str] | None = _option(
        str, "The tags that class numbers stand for, from 0, with commas between.", "TAGS"
    )
    overlaps: str | None = _option(
        str, "Of spans that overlap, keep the longest, or refuse (the default).", "longest|refuse"
    )
    empty: str | None = _option(
        str,
        "Whether a document with no entities was checked (outside) or never opened (unknown), "
        "where its form cannot say.",
        "outside|unknown",
    )
    offsets: str | None = _option(
        str, "What offsets count: chars (the default), or utf16 as in doccano.", "chars|utf16"
    )

    @property
    def class_names(self) -> list[str]:
        return [name.strip() for name in str(self.tag_names).split(",")] if self.tag_names else []

    def __post_init__(self) -> None:
        if isinstance(self.tag_names, list | tuple):
            object.__setattr__(self, "tag_names", ",".join(map(str, self.tag_names)))
        for option in fields(self):
            value, wanted = getattr(self, option.name), option.metadata["type"]
            if option.name.endswith("_column"):
                if value is not None and (type(value) not in (int, str) or value in (0, "0", "")):
                    self._refuse(option.name, "a header, or a number: 1 is the first, -1 the last")
            elif value is not None and (type(value) is not wanted or value == ""):
                kinds = {bool: "True or False", int: "a whole number", str: "a non-empty string"}
                self._refuse(option.name, kinds[wanted])
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                self._refuse(name, f"{', '.join(choices[:-1])} or {choices[-1]}")
        if "" in self.class_names:
            self._refuse("tag_names", "tags with commas between, such as O,B-PER,I-PER")
        if self.scheme is not None:
            aliases = {"bio": "iob2", "iob": "iob2", "iobes": "bioes", "biluo": "bilou"}
            scheme = aliases.get(self.scheme.lower(), self.scheme.lower())
            if scheme not in SCHEMES:
                self._refuse("scheme", f"one of {', '.join(SCHEMES)}")
            object.__setattr__(self, "scheme", scheme)
        if self.separator is not None:
            separator = {**SEPARATORS, "\\t": "\t"}.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or separator in '\r\n"':
                self._refuse("separator", f"{', '.join(SEPARATORS)} or one character")
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except (LookupError, ValueError):
                self._refuse("encoding", "the name of a text encoding, such as utf-8 or cp1250")
        if self.skip_lines is not None and self.skip_lines < 0:
            self._refuse("skip_lines", "0 or more")
        if self.split_every is not None and self.split_every < 1:
            self._refuse("split_every", "1 or more")

    def _refuse(self, name: str, allowed: str) -> None:
        flag = name.replace("_", "-")
        raise ValueError(f"--{flag} cannot be {getattr(self, name)!r}: it must be {allowed}.")


def checked_options(options: Mapping[str, Any] | None) -> dict[str, Any]:
    """Keywords for `ReadOptions`, from a config or a caller."""
    known = [option.name for option in fields(ReadOptions)]
    if unknown := [name for name in options or {} if name not in known]:
        raise ValueError(f"There is no read option {unknown[0]!r}. There are: {', '.join(known)}.")
    ReadOptions(**options or {})
    return dict(options or {})
