"""Name lists, partial labels and a teacher, alone and together."""

import json
import random

import pytest
import spacy

from spacy_nsr import fit
from spacy_nsr.evaluation import evaluate
from spacy_nsr.evaluation.labels import LabelChoice
from spacy_nsr.training import completing
from spacy_nsr.training.plan import Plan
from spacy_nsr.training.supervision import Supervision
from spacy_nsr.training.teacher import Teacher
from tests.support import make_doc
from tests.training.test_start import default_nlp
from tests.training.tiny import SCHEDULE, first_docs, fit_until, tiny_fit, tiny_nlp, weights

LONGER = SCHEDULE | {"training.max_steps": 150, "training.eval_frequency": 75}
LONGER["training.optimizer.learn_rate.initial_rate"] = 0.01


def combined(data, folder, names=(), rules=None, partial=False):
    """Each Doc's words, with a label, or ? where that is unknown."""
    nlp, teacher = spacy.blank("xx"), None
    if rules:
        ruler = spacy.blank("xx")
        ruler.add_pipe("entity_ruler").add_patterns([{"label": x, "pattern": p} for p, x in rules])
        teacher = Teacher(ruler, folder, LabelChoice(), resume=False)
    data = [
        make_doc(nlp, each) if "/" in str(each) and type(each) is str else each for each in data
    ]
    read = Supervision.read(
        nlp, data, None, Plan("nsr", {}), LabelChoice(), teacher, names, partial
    )
    return [
        " ".join(
            t.text + {"": "?", "O": ""}.get(t.ent_iob_, f"/{t.ent_type_}") for t in eg.reference
        )
        for eg in read.train
    ]


def test_a_list_matches_its_longest_names_in_a_fitting_case(tmp_path):
    names = [
        ("DRUG", ["aspirin", "Bayer One", "One"]),
        ("FIRM", ["Bayer", "Acme"]),
        ("X", ["Acme", "or"]),
    ]
    texts = ["Aspirin or Bayer One", "one bayer Bayer Acme"]
    assert combined(texts, tmp_path, names) == [
        "Aspirin/DRUG or/X Bayer/DRUG One/DRUG",
        "one? bayer? Bayer/FIRM Acme?",
    ]


def test_gold_wins_over_a_list_and_a_list_over_a_teacher(tmp_path):
    data = ["Bo met Oslo Acme", "Bo met Oslo/B-PER Acme today"]
    rules = [("Bo", "PER"), ("Oslo", "LOC"), ("Acme", "PER"), ("today", "DATE"), ("met", "FIRM")]
    assert combined(data, tmp_path, [("FIRM", ["Acme"])], rules) == [
        "Bo/PER met/FIRM Oslo/LOC Acme/FIRM",
        "Bo met/FIRM Oslo/PER Acme/FIRM today/DATE",
    ]


def test_partial_labels_leave_the_other_words_open_or_to_a_teacher(tmp_path):
    data = ["Bo met Ana/B-PER"]
    assert combined(data, tmp_path, partial=True) == ["Bo? met? Ana/PER"]
    assert combined(data, tmp_path, rules=[("Bo", "PER")], partial=True) == ["Bo/PER met Ana/PER"]


def test_a_folder_may_hold_gold_files_beside_raw_text(tmp_path):
    (tmp_path / "raw.txt").write_text("Ana met Bo")
    records = [
        {"text": "Cy met Bo", "spans": [{"start": 0, "end": 2, "label": "PER"}]},
        {"text": "Bo"},
    ]
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, records)))
    with pytest.warns(UserWarning):
        docs = combined([tmp_path], tmp_path, [("PER", ["Bo"])])
    assert docs == ["Bo/PER", "Ana? met? Bo/PER", "Cy/PER met Bo"]


def test_a_list_that_never_matches_is_refused(tmp_path):
    with pytest.raises(ValueError, match="No name of the list for DRUG"):
        combined(["Ana met Bo"], tmp_path, [("DRUG", ["aspirin"])])


def half_of_the_names(docs):
    names = sorted({(ent.label_, ent.text) for doc in docs for ent in doc.ents})
    chosen = random.Random(0).sample(names, len(names) // 2)
    return [
        (label, [text for own, text in chosen if own == label]) for label in ("PER", "ORG", "LOC")
    ]


def test_lists_and_raw_text_teach_the_names_that_the_lists_lack(tmp_path, capsys):
    nlp = default_nlp()
    docs = first_docs(nlp, "train", 40)
    names = half_of_the_names(docs)
    fit(
        nlp,
        [doc.text for doc in docs],
        names=names,
        start_from="xx_nsr",
        overrides=LONGER,
        output=tmp_path,
    )
    rules = spacy.blank("xx")
    patterns = [{"label": label, "pattern": name} for label, own in names for name in own]
    rules.add_pipe("entity_ruler").add_patterns(patterns)
    assert evaluate(nlp, docs).overall.recall > evaluate(rules, docs).overall.recall + 0.15
    assert evaluate(nlp, docs).overall.f1 > evaluate(rules, docs).overall.f1
    said, meta = (
        capsys.readouterr().err,
        json.loads((tmp_path / "model-best/meta.json").read_text()),
    )
    assert "agreement" in said and "F1" not in said
    assert "ents_agreement" in meta["performance"] and "ents_f" not in meta["performance"]


def test_partial_finds_far_more_than_training_on_the_same_labels_as_complete():
    recalls = []
    for partial in False, True:
        nlp, rng = tiny_nlp(), random.Random(0)
        docs = first_docs(nlp, "train", 40)
        for doc in docs:
            doc.set_ents([ent for ent in doc.ents if rng.random() < 0.4])
        before = [doc.to_json() for doc in docs]
        fit(nlp, docs, partial=partial, overrides=LONGER)
        assert [doc.to_json() for doc in docs] == before
        recalls.append(evaluate(nlp, first_docs(nlp, "dev", 20)).overall.recall)
    assert recalls[1] > recalls[0] + 0.2


def test_a_run_from_lists_resumes(trained_nlp, tmp_path, monkeypatch):
    unbroken, resumed = default_nlp(), default_nlp()
    docs = first_docs(unbroken, "train", 16)
    options = {"train": [doc.text for doc in docs], "names": half_of_the_names(docs)}
    options["start_from"] = trained_nlp
    tiny_fit(unbroken, **options)
    fit_until(7, monkeypatch, default_nlp(), output=tmp_path, **options)
    tiny_fit(resumed, output=tmp_path, resume=True, **options)
    assert weights(resumed) == weights(unbroken)


def test_a_name_matches_over_any_space_and_with_either_form_of_its_accents(tmp_path):
    names = [("X", ["New York", "York", "Jos\xe9"])]
    texts = ["New\nYork New\xa0York", "New\n\nYork", "Jose\u0301"]
    assert combined(texts, tmp_path, names) == [
        "New/X \n/X York/X New/X \xa0/X York/X",
        "New? \n\n? York/X",
        "Jose\u0301/X",
    ]


def test_a_list_that_gold_would_overrule_everywhere_is_refused(tmp_path):
    with pytest.raises(ValueError, match="list for PER would have no effect"):
        combined(["Bo met Ana/B-PER"], tmp_path, [("PER", ["Bo"])])


def test_a_list_may_match_in_the_gold_documents_alone():
    nlp = tiny_nlp()
    data = [*(make_doc(nlp, f"Ana/B-PER met {n}") for n in range(4)), "Nobody came"]
    scores = fit(nlp, data, names={"PER": ["Ana"]}, overrides=SCHEDULE)
    for shown in scores, nlp.meta["performance"]:
        assert "ents_agreement" in shown and "ents_f" not in shown


def test_a_teachers_labels_do_not_count_as_found_by_the_list(monkeypatch):
    shares, teacher = [], spacy.blank("xx")
    teacher.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": "x"}])

    def finding_twice_as_many(trials, data, known, share):
        shares.append(share)
        return [[(0, 1, "PER", True), (1, 2, "PER", True)] for _ in known]

    monkeypatch.setattr(completing, "_predict", finding_twice_as_many)
    texts = [f"Ana Bo x x x x x x x {n}" for n in range(200)]
    fit(tiny_nlp(), texts, names={"PER": ["Ana"]}, teacher=teacher, overrides=SCHEDULE)
    assert shares == [0.1]
