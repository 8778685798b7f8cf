"""Any documents in any tool's export are read back, and any damage gets our own error."""

import json
import re
import tempfile
from pathlib import Path

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokenizer import Tokenizer

from spacy_nsr.corpus import CorpusError, ReadOptions, read_docs
from spacy_nsr.corpus.files import find_files
from spacy_nsr.corpus.records import read_records
from tests.corpus import exports
from tests.corpus.forms import SEEDED, plain
from tests.corpus.test_round_trips import ORDINARY, WORDS, sentences

pytestmark = pytest.mark.filterwarnings("ignore::spacy_nsr.corpus.CorpusWarning")

FEWER = settings(SEEDED, max_examples=SEEDED.max_examples // 8)
NLP = spacy.blank("xx")
NLP.tokenizer = Tokenizer(NLP.vocab)  # at spaces only
ANY_WORD = st.sampled_from([*WORDS, "Łódź", "東京", "🙂", "a🙂🙂", "[1]", "a|b", "->", "*", "\\n"])
SENTENCE = sentences(ANY_WORD, ["PER", "work_of-art"])
DOCUMENTS = st.lists(st.lists(SENTENCE, min_size=1, max_size=2), min_size=1, max_size=3)
EACH_FORM = pytest.mark.parametrize("write", exports.ALL, ids=lambda write: write.__name__)


def save(files, folder, newline="\n", encoding="utf-8"):
    for name, content in files.items():
        Path(folder, name).write_bytes(
            content.replace("\r", "").replace("\n", newline).encode(encoding)
        )
    return Path(folder)


@EACH_FORM
@FEWER
@given(
    DOCUMENTS, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
def test_documents_come_back(write, documents, newline, encoding):
    documents = [*documents, [ORDINARY]]
    options = {"offsets": "utf16"} if write is exports.doccano_utf16 else {}
    with tempfile.TemporaryDirectory() as folder:
        docs = list(read_docs(save(write(documents), folder, newline, encoding), NLP, **options))
    if write in exports.WITH_OFFSETS:
        found = [(d.text, [(e.start_char, e.end_char, e.label_) for e in d.ents]) for d in docs]
        assert found == list(map(exports.with_offsets, documents))
    elif write in exports.BY_SENTENCE:
        assert plain(docs) == [[sentence] for document in documents for sentence in document]
    else:
        assert plain(docs) == documents


SAMPLE = [[ORDINARY, (["🙂", "Bo"], [(1, 2, "PER")])], [(["Hi", "all"], [])]]
PIECES = st.sampled_from(["", "-1", "0", "9" * 30, "a", "\\", "1-1.1", *'\t\n ,;|"[]{}()*#_.'])
VALUES = st.sampled_from([None, True, -1, 0.5, 99, "", "a", "\ud83d", [], [[]], [None], {}, [{}]])


def damaged_text(data, text):
    parts = re.split(r"(\w+|\W)", text)
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(parts)))
        parts[start : start + data.draw(st.sampled_from([0, 1, 2, 9, 999]))] = [data.draw(PIECES)]
    return "".join(parts)


def damaged_value(data, value):
    """One part of a JSON value replaced or removed."""
    if not value or not isinstance(value, list | dict) or not data.draw(st.integers(0, 9)):
        return data.draw(VALUES)
    key = data.draw(st.sampled_from(range(len(value)) if isinstance(value, list) else list(value)))
    if data.draw(st.integers(0, 9)):
        value[key] = damaged_value(data, value[key])
    else:
        del value[key]
    return value


@EACH_FORM
@FEWER
@given(st.data())
def test_damage_is_read_or_refused_with_its_place(write, data):
    files = write(SAMPLE)
    name = data.draw(st.sampled_from(sorted(files)))
    if ".json" not in name or data.draw(st.booleans()):
        files[name] = damaged_text(data, files[name])
    elif name.endswith(".json"):
        files[name] = json.dumps(damaged_value(data, json.loads(files[name])))
    else:
        records = [damaged_value(data, json.loads(line)) for line in files[name].splitlines()]
        files[name] = "\n".join(map(json.dumps, records))
    with tempfile.TemporaryDirectory() as folder:
        paths = find_files(save(files, folder))
        texts = read_records(folder, paths, NLP.vocab, ReadOptions())
        for docs in read_docs(folder, NLP), (record.to_doc(NLP) for record in texts):
            try:
                list(docs)
            except CorpusError as error:
                assert str(error).startswith(folder)
