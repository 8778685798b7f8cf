import json
import re

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Span

from spacy_nsr import fit, progress
from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation.labels import LabelChoice
from spacy_nsr.training import labelling
from spacy_nsr.training.material import read_material
from tests.training.tiny import SCHEDULE, first_docs, tiny_nlp, weights

QUICK = SCHEDULE | {"training.max_steps": 2}
LABELS = "model-labelled.jsonl"


@Language.factory("tests_counter")
class Counter:
    """Notes the texts that the teacher is given, and fails at the `limit`."""

    def __init__(self, nlp, name):
        self.texts, self.limit = [], None

    def __call__(self, doc):
        if len(self.texts) == self.limit:
            raise ConnectionError("no answer")
        self.texts.append(doc.text)
        return doc


def make_teacher(pattern="day$"):
    nlp = spacy.blank("xx")
    rule = {"label": "DAY", "pattern": [{"TEXT": {"REGEX": pattern}}]}
    nlp.add_pipe("entity_ruler").add_patterns([rule])
    nlp.add_pipe("tests_counter")
    return nlp


def seen_by(teacher):
    return teacher.get_pipe("tests_counter").texts


@pytest.fixture(scope="module")
def texts():
    return [doc.text for doc in first_docs(spacy.blank("xx"), "train", 30)]


def learn(data, teacher, dev=None, overrides=QUICK, **options):
    nlp = tiny_nlp()
    return nlp, fit(nlp, data, dev, teacher=teacher, overrides=overrides, **options)


def test_the_student_learns_the_teachers_labels_and_is_compared_with_it(texts, capsys):
    longer = SCHEDULE | {"training.max_steps": 80, "training.eval_frequency": 40}
    nlp, scores = learn(iter(texts), make_teacher(), overrides=longer)
    assert nlp.get_pipe("nsr_ner").labels == ("DAY",)
    assert scores["teacher_agreement"] == pytest.approx(scores["ents_f"])
    assert scores["teacher_agreement"] > 0.9
    said = capsys.readouterr().err
    assert f"agrees with the teacher at {100 * scores['teacher_agreement']:.2f}" in said
    assert f"{scores['teacher_speedup']:.1f} times as fast" in said


def test_the_saved_labels_are_ordinary_data(texts, tmp_path):
    lines, teacher = tmp_path / "texts.txt", make_teacher()
    lines.write_text("\n".join(["", *texts]))
    student, _ = learn(lines, teacher, output=tmp_path, read_options={"input_format": "lines"})
    saved = [doc.to_json()["ents"] for doc in read_docs(tmp_path / LABELS, student)]
    assert saved == [teacher(text).to_json()["ents"] for text in texts]
    again = tiny_nlp()
    fit(again, tmp_path / LABELS, overrides=QUICK)
    assert weights(again) == weights(student)


def test_labelling_goes_on_where_it_stopped(texts, tmp_path, monkeypatch):
    monkeypatch.setattr(labelling, "_BATCH_CHARACTERS", 1)
    unbroken, _ = learn(texts, make_teacher(), output=tmp_path / "unbroken")
    output, teacher = tmp_path / "broken", make_teacher()
    teacher.get_pipe("tests_counter").limit = 7
    with pytest.raises(ValueError, match=r"train\[7\]: the teacher failed.*no answer"):
        learn(texts, teacher, output=output)
    with (output / "model-labelled.partial.jsonl").open("a") as file:
        file.write('{"text": "A line that a kill cut sh')

    with pytest.raises(FileExistsError, match="--resume"):
        learn(texts, make_teacher(), output=output)
    with pytest.raises(ValueError, match="the teacher is not the one"):
        learn(texts, make_teacher("^Mon"), output=output, resume=True)
    with pytest.raises(ValueError, match=r"partial\.jsonl:4: the text is not the same"):
        learn(texts[:3] + texts[4:], make_teacher(), output=output, resume=True)

    for remaining in texts[7:], []:
        teacher = make_teacher()
        resumed, scores = learn(texts, teacher, output=output, resume=True)
        assert seen_by(teacher) == remaining
        assert weights(resumed) == weights(unbroken)
        assert scores["teacher_speedup"] > 0
    assert (output / LABELS).read_bytes() == (tmp_path / "unbroken" / LABELS).read_bytes()


def test_force_keeps_the_old_labels_until_the_new_are_whole(texts, tmp_path):
    learn(texts, make_teacher(), output=tmp_path)
    old, teacher = (tmp_path / LABELS).read_bytes(), make_teacher("^the$")
    teacher.get_pipe("tests_counter").limit = 2
    with pytest.raises(ValueError, match="the teacher failed"):
        learn(texts, teacher, output=tmp_path, force=True)
    assert (tmp_path / LABELS).read_bytes() == old
    learn(texts, make_teacher("^the$"), output=tmp_path, force=True)
    docs = read_docs(tmp_path / LABELS, teacher)
    assert {ent.text for doc in docs for ent in doc.ents} == {"the"}


@pytest.mark.parametrize("form", ["python", "file"])
@pytest.mark.parametrize("is_gold", [False, True])
def test_development_data_keeps_any_entities_of_its_own(texts, tmp_path, form, is_gold, capsys):
    docs = first_docs(spacy.blank("xx"), "dev", 4)
    for doc in docs:  # One more than the teacher finds
        doc.ents = [
            Span(doc, t.i, t.i + 1, "DAY") for t in doc if t.text.endswith("day") or not t.i
        ]
    dev = iter(docs if is_gold else [doc.text for doc in docs])
    if form == "file":
        records = [doc.to_json() if is_gold else {"text": doc.text} for doc in docs]
        dev = tmp_path / "dev.jsonl"
        dev.write_text("\n".join(map(json.dumps, records)))
    teacher = make_teacher()
    learn(texts, teacher, dev, output=tmp_path / "run")
    assert seen_by(teacher) == [doc.text for doc in docs] + texts
    n_entities = sum(len((doc if is_gold else teacher(doc.text)).ents) for doc in docs)
    said = capsys.readouterr().err
    assert f"{n_entities} entities in 4 documents" in said
    assert ("F1" in said) == is_gold


def test_other_labels_than_the_teachers_stop_it_before_the_work(tmp_path, texts):
    dev, teacher = first_docs(spacy.blank("xx"), "dev", 4), make_teacher()
    names = {"PER": "PERSON", "LOC": "GPE"}
    ents = [ent for doc in dev + first_docs(teacher, "train", 30) for ent in doc.ents]
    rules = [{"label": names[e.label_], "pattern": e.text} for e in ents if e.label_ in names]
    teacher.get_pipe("entity_ruler").add_patterns(rules)
    advice = "teacher has: DAY, GPE, PERSON.*data has: LOC, ORG, PER.*"
    with pytest.raises(ValueError, match=advice + "--map GPE=LOC,PERSON=PER --labels LOC,PER$"):
        learn(texts, teacher, dev, output=tmp_path)
    assert len(seen_by(teacher)) == len(dev)
    choice = {"label_map": {"PERSON": "PER", "GPE": "LOC"}, "labels": ["LOC", "PER"]}
    nlp, scores = learn(texts, teacher, dev, output=tmp_path, **choice)
    assert nlp.get_pipe("nsr_ner").labels == tuple(scores["ents_per_type"]) == ("LOC", "PER")


def test_a_long_text_is_cut_between_paragraphs_and_nothing_is_lost(texts):
    book = "\n\n".join(texts * 3) + "x" * 25_000
    pieces = [
        text
        for _, text in read_material(spacy.blank("xx"), [book], "train", {}, LabelChoice()).texts
    ]
    assert "".join(pieces) == book
    assert max(map(len, pieces)) == 10_000
    assert pieces[0].endswith("\n\n")


def test_a_log_file_hears_of_the_progress(texts, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    learn(texts, make_teacher())
    assert re.search("^Labelling: 29 of 30 texts$", capsys.readouterr().err, re.MULTILINE)


@pytest.mark.parametrize(
    "data, error, message",
    [
        ([" \n"], ValueError, "no text to label"),
        (["Nothing to find"], ValueError, "--teacher that finds entities"),
        (["Monday", 3], TypeError, r"train\[1\] is a int"),
    ],
)
def test_bad_texts(data, error, message):
    with pytest.raises(error, match=message):
        learn(data, make_teacher())
