"""The workflow that builds the ready-made models, on a few made-up lines."""

import json
import random
import re

import numpy as np
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from scripts.ready import changes, lessons, students
from scripts.ready.__main__ import app
from scripts.ready.corpora import completed
from scripts.ready.made import _GRAMMAR, Names, Writer
from scripts.ready.passages import Passage, read_columns
from scripts.ready.sources import CORPORA
from scripts.ready.tasks import narrow
from spacy_nsr.corpus import CharSpan
from spacy_nsr.corpus.docs import TokenSpan
from spacy_nsr.ml.model import heads_shim
from spacy_nsr.pipeline.tags import TagScheme

TEXT = "Annabel Lindqvist left Acme for the Oslo office, and Lindqvist was glad. "
NAMES = [("Annabel Lindqvist", "PERSON"), ("Acme", "ORG"), ("Oslo", "GPE")]


def passage(text, *names):
    return Passage(text, [CharSpan(at := text.index(n), at + len(n), label) for n, label in names])


def named(passage):
    return [(passage.text[start:end], label) for start, end, label in passage.spans]


@pytest.fixture(scope="module")
def names():
    return Names([passage(TEXT, *NAMES)] * 3)


def test_columns_become_text_as_it_is_typed(tmp_path):
    rows = 'Al/B-P -/I-P Ani/I-P said/O "/O no/O "/O (/O twice/O )/O ./O | Bo/B-P \'s/O'
    lines = (row.strip("|").replace("/", "\t") for row in rows.split())
    (path := tmp_path / "a.conll").write_text("\n".join(lines))
    (read,) = read_columns(path, 100)
    assert read.text == 'Al-Ani said "no" (twice). Bo\'s'
    assert named(read) == [("Al-Ani", "P"), ("Bo", "P")]


def test_people_win_over_the_teacher_which_only_makes_their_labels_exact():
    text = "the Hague saw Bo's Acme in May near Lake Zed"
    gold = passage(text, ("Hague", "GPE|LOC|FAC"), ("Bo", "PERSON"), ("Zed", "GPE|LOC|FAC"))
    guesses = ("the Hague", "GPE"), ("Bo's", "PERSON"), ("Acme", "ORG"), ("May", "DATE")
    assert named(completed(CORPORA[0], gold, passage(text, *guesses, ("Lake Zed", "LOC")))) == [
        ("the Hague", "GPE"),
        ("Bo", "PERSON"),
        ("Acme", "!PERSON|ORG|GPE|LOC|FAC"),
        ("May", "DATE"),
        ("Zed", "GPE|LOC|FAC"),
    ]


def test_a_choice_of_labels_allows_their_tags_and_no_others():
    scheme, doc = TagScheme(["GPE", "LOC", "PERSON"]), spacy.blank("xx")("the Alps rise")
    doc.user_data[lessons.CHOICES] = [TokenSpan(1, 2, "GPE|LOC"), TokenSpan(2, 3, "!GPE|LOC")]
    allowed = np.ones((3, len(scheme)), dtype=bool)
    allowed[0, 1:] = False
    narrow(allowed, doc, scheme)
    assert [set(np.array(scheme.names)[row]) for row in allowed] == [
        {"O", "B-GPE", "B-LOC"},
        {"S-GPE", "E-GPE", "S-LOC", "E-LOC"},
        {"O", "B-PERSON", "I-PERSON", "E-PERSON", "S-PERSON"},
    ]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_markup_and_hyphens_leave_each_name_as_it_was(names, seed):
    random.seed(seed)
    assert named(changes.marked_up(passage(TEXT, *NAMES), names)) == NAMES
    broken = named(changes.hyphenated(passage(TEXT, *NAMES), names))
    assert [(name.replace("-\n", ""), label) for name, label in broken] == NAMES


def test_a_surname_changes_in_all_its_mentions(names):
    own = passage(TEXT, *NAMES)
    own.spans.append(CharSpan(at := TEXT.rindex("Lindqvist"), at + 9, "PERSON"))
    (full, _), *_, (bare, _) = named(changes.with_word_as_surname(own, names))
    assert full == f"Annabel {bare}" and bare.lower() in names.words


def test_the_grammar_fills_every_slot_and_labels_whole_words(names):
    random.seed(0)
    writer, labels = Writer(names), set()
    numbered = set(re.findall(r"\{(\w+[=~]\d)", "".join(p.read_text("utf8") for p in _GRAMMAR)))
    assert "first=1" in numbered
    for made in (writer.write() for _ in range(2000)):
        assert "\\" not in made.text and not any(slot in made.text for slot in numbered)
        assert all(name and name == name.strip() for name, _ in named(made))
        labels.update(label for _, label in named(made))
    assert {"PERSON", "ORG", "GPE", "PRODUCT", "MONEY", "DATE", "FAC"} <= labels


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("lang", ["en", "xx"])
def test_a_student_learns_both_tasks_and_is_packed_with_its_scores(tmp_path, monkeypatch, lang):
    data, work = tmp_path / "data", tmp_path / "work"
    corpora = [corpus for corpus in CORPORA if corpus.name in ("uner-ewt-en", "fewnerd-en")]
    for corpus, tag in zip(corpora, ["PER", "person-actor"], strict=True):
        for folder in data / "labelled" / corpus.name, data / "scoring" / lang:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "train.conll").write_text(f"-DOCSTART-\tO\n\nBo\tB-{tag}\nrows\tO\n\n" * 60)
    spans = [span._asdict() for span in passage(TEXT, *NAMES).spans]
    (labels := lessons.labels_file(work, "prose", "news")).parent.mkdir(parents=True)
    labels.write_text((json.dumps({"text": TEXT, "spans": spans}) + "\n") * 100)
    monkeypatch.setattr(lessons, "CORPORA", corpora)
    monkeypatch.setattr(students, "_SAMPLE_TOKENS", 30_000)
    overrides = "training.max_steps=20 training.batcher.size=100"
    for step, *more in ("train", "--overrides", overrides), ("pack",):
        result = CliRunner().invoke(app, [step, lang, str(data), str(work), *more])
        assert result.exit_code == 0, result.exception
    nlp = spacy.load(work / f"{lang}_nsr")
    assert ("PER" if lang == "xx" else "PRODUCT") in nlp.get_pipe("nsr_ner").labels
    assert heads_shim(nlp.get_pipe("nsr_ner").model).weights["fine.tags"].any()
    trained = spacy.load(work / "students" / lang / "model-best")
    before, after = (each.get_pipe("nsr_ner").learnt for each in (trained, nlp))
    assert after.has_seen([("PER" if lang == "xx" else "PERSON", "Bo")]).all()
    assert len(after.seen_names) <= len(NAMES) + 1 < len(before.seen_names)
    assert list(nlp.meta["scores_by_corpus"]) == ["train"] and "rows" not in nlp.vocab.strings
