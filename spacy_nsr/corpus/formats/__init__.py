"""The forms that are read. Each module has `is_mine(file)` and `read(file)`, and a line here."""

from collections.abc import Callable, Iterator
from types import ModuleType
from typing import NamedTuple

from ..entry import Entry
from ..errors import CorpusError
from ..input import Input
from . import (
    brat,
    columns,
    conllu,
    docbin,
    hugging_face,
    json_spans,
    label_studio,
    label_studio_min,
    ner_annotator,
    ontonotes,
    pubtator,
    raw_text,
    sentence_rows,
    spacy_classic,
    spacy_v2,
    text_rows,
    webanno,
)


class Form(NamedTuple):
    input_format: str  # its family, as --input-format names it
    is_mine: Callable[[Input], bool]
    read: Callable[[Input], Iterator[Entry]]
    can_be_cut: bool  # by --split-every and --split-at-blank-lines


def _form(input_format: str, module: ModuleType, can_be_cut: bool = False) -> Form:
    return Form(input_format, module.is_mine, module.read, can_be_cut)


# The first form whose `is_mine` is true reads the file. With --input-format only the forms of that
# name are tried, and the last of them reads the file if no other does.
FORMS = [
    _form("spacy", docbin),
    _form("brat", brat),
    _form("jsonl", label_studio),
    _form("jsonl", label_studio_min),
    _form("jsonl", spacy_v2),
    _form("jsonl", ner_annotator),
    _form("jsonl", spacy_classic),
    _form("jsonl", hugging_face),
    _form("jsonl", json_spans),
    _form("pubtator", pubtator),
    _form("columns", webanno),
    _form("columns", conllu, can_be_cut=True),
    _form("columns", ontonotes, can_be_cut=True),
    _form("columns", sentence_rows),
    _form("table", text_rows),
    _form("columns", columns, can_be_cut=True),
    _form("text", raw_text),
    _form("lines", raw_text),
]
UNLABELLED = ("table", "text", "lines")


def choose_form(file: Input) -> Form:
    chosen = file.options.input_format
    if file.gold and chosen in UNLABELLED:
        raise CorpusError(
            f"{file.source.name}: --input-format {chosen} is raw text, which has no entities "
            "to read. Leave it out, or give columns, jsonl or spacy."
        )
    forms = [form for form in FORMS if chosen in (None, form.input_format)]
    return next((form for form in forms[:-1] if form.is_mine(file)), forms[-1])
