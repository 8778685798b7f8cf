"""The forms that are read. Each module has `is_mine(file)` and `read(file)`, and a line here."""

from types import ModuleType

from ..errors import CorpusError
from ..input import Input
from . import (
    brat,
    columns,
    conllu,
    docbin,
    documents,
    json_records,
    label_studio,
    ontonotes,
    pubtator,
    raw_text,
    sentence_rows,
    spacy_v2,
    text_rows,
    webanno,
)

# The first form whose `is_mine` is true reads the file. With --input-format only the forms of that
# name are tried, and the last of them reads the file if no other does.
FORMS = [
    ("spacy", docbin),
    ("brat", brat),
    ("document", documents),
    ("jsonl", label_studio),
    ("jsonl", spacy_v2),
    ("jsonl", json_records),
    ("pubtator", pubtator),
    ("columns", webanno),
    ("columns", conllu),
    ("columns", ontonotes),
    ("columns", sentence_rows),
    ("table", text_rows),
    ("columns", columns),
    ("text", raw_text),
    ("lines", raw_text),
]
UNLABELLED = ("document", "table", "text", "lines")
CAN_BE_CUT = (conllu, ontonotes, columns)  # by --split-every and --split-at-blank-lines


def choose_form(file: Input) -> tuple[str, ModuleType]:
    chosen = file.options.input_format
    if file.gold and chosen in UNLABELLED:
        raise CorpusError(
            f"{file.source.name}: --input-format {chosen} is raw text, which has no entities "
            "to read. Leave it out, or give columns, jsonl or spacy."
        )
    forms = [form for form in FORMS if chosen in (None, form[0])]
    return next((form for form in forms[:-1] if form[1].is_mine(file)), forms[-1])
