import itertools
import json
import re

import pytest
import spacy
from spacy.tokens import Span

from spacy_nsr import fit
from spacy_nsr.corpus import REJECTED_KEY, lost_spans, read_docs
from spacy_nsr.corpus.examples import make_examples
from spacy_nsr.corpus.variants import make_variants
from spacy_nsr.evaluation import evaluate
from tests.support import make_doc
from tests.training.tiny import SCHEDULE, first_docs, relabelled, tiny_fit, tiny_nlp

pytestmark = pytest.mark.filterwarnings("ignore::spacy_nsr.corpus.errors.CorpusWarning")


@pytest.mark.parametrize("n_docs, is_small", [(3, True), (12, True), (40, False)])
def test_the_score_has_an_interval_and_little_data_a_warning(n_docs, is_small, caplog, capsys):
    nlp = tiny_nlp()
    dev = first_docs(nlp, "dev", n_docs)
    f1 = tiny_fit(nlp, dev=dev, overrides={"training.max_steps": 30})["ents_f"]
    assert ("too small to trust" in caplog.text) == is_small
    figures = re.search(r"interval (\S+) to (\S+), from (\d+) entities", capsys.readouterr().err)
    low, high, n_entities = map(float, figures.groups())
    assert 0 <= low < 100 * f1 < high
    assert n_entities == sum(len(doc.ents) for doc in dev)


def write_jsonl(path, pairs):
    records = [
        {"text": text, "spans": [{"start": a, "end": b, "label": c} for a, b, c in spans]}
        for text, spans in pairs
    ]
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def towns(n):
    """In one text of four, the name follows a prefix in the same token."""
    names = itertools.cycle(["Oslo", "Rome", "Lima", "Bern", "Kyiv"])
    texts = (f"we went to{' ' if i % 4 else ''}{next(names)} by rail" for i in range(n))
    return [(text, [(len(text) - 12, len(text) - 8, "LOC")]) for text in texts]


@pytest.mark.parametrize("case", ["split tokens", "rulers", "least confidence"])
def test_the_score_is_the_one_that_evaluate_gives_the_saved_pipeline(case, tmp_path, capsys):
    nlp = tiny_nlp(min_confidence=0.9 if case == "least confidence" else 0.0)
    path = write_jsonl(tmp_path / "towns.jsonl", towns(20))
    if case == "rulers":
        nlp.add_pipe("entity_ruler", "a", first=True).add_patterns(
            [{"label": "X", "pattern": "we"}]
        )
        with nlp.select_pipes(disable="nsr_ner"):
            nlp.add_pipe("entity_ruler", "b").add_patterns(
                [{"label": "LOC", "pattern": [{"ORTH": "rail"}]}]
            )
    scores = tiny_fit(
        nlp, path, path, overrides={"training.max_steps": 25}, output=tmp_path / "run"
    )
    saved = spacy.load(tmp_path / "run" / "model-best")
    f1 = evaluate(saved, read_docs(path, saved)).overall.f1
    assert scores["ents_f"] == f1 == pytest.approx(saved.meta["performance"]["ents_f"])
    assert f"weights: F1 {100 * f1:.2f} on dev" in capsys.readouterr().err
    assert 0.5 < f1 <= (30 / 55 if case == "rulers" else 30 / 35)


def test_lost_entities_and_rejected_spans_outlast_cutting(tmp_path):
    nlp, pairs = spacy.blank("xx"), towns(8)
    text = "".join(f"{text} . " for text, _ in pairs)
    spans = [(m.start(), m.end(), "LOC") for m in re.finditer("[A-Z][a-z]+", text)]
    (doc,) = read_docs(write_jsonl(tmp_path / "one.jsonl", [(text, spans)]), nlp)
    doc.spans[REJECTED_KEY] = [Span(doc, t.i - 1, t.i + 1, "LOC") for t in doc if t.text == "rail"]
    copies = make_variants(level=0, lower=1)
    pieces = [eg.reference for eg in make_examples(nlp, [doc], max_length=5, augmenter=copies)]
    assert [p.text[a:b] for p in pieces for a, b, _ in lost_spans(p)] == ["Oslo", "Kyiv"]
    assert [span.text for p in pieces for span in p.spans[REJECTED_KEY]] == ["by rail"] * 8


def test_answers_of_yes_and_no_give_agreement_and_no_f1(tmp_path, capsys, caplog):
    records = [
        {"text": f"{i} went to Oslo", "_is_binary": True, "answer": answer, "spans": [span]}
        for i in range(10, 30)
        for answer, span in [
            ("accept", {"start": 11, "end": 15, "label": "LOC"}),
            ("reject", {"start": 3, "end": 7, "label": "LOC"}),
        ]
    ]
    (path := tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, records)))
    nlp = tiny_nlp()
    scores = fit(nlp, path, overrides=SCHEDULE | {"training.max_steps": 20})
    said = capsys.readouterr().err
    assert "agreement 100.00 on dev" in said and "F1" not in said
    assert scores["ents_unannotated"] == 0.75 and "may be far lower" in caplog.text
    assert [ent.text for ent in nlp("7 went to Oslo").ents] == ["Oslo"]


def test_a_model_that_fails_on_plain_strings_is_refused():
    nlp = tiny_nlp()
    docs = [make_doc(nlp, "to a-b-c-d/B-X now", sent_starts=[True, False, False])] * 20
    overrides = {"training.max_steps": 20, "corpora.train.augmenter": None}
    with pytest.raises(ValueError, match=r"100\.00 on the data's own tokens, but 0\.00 on plain"):
        tiny_fit(nlp, docs, docs, overrides=overrides)


def test_development_data_of_other_labels_is_refused():
    nlp, names = tiny_nlp(), {"PER": "PERSON", "LOC": "GPE"}
    dev = relabelled(nlp, "dev", 5, names)
    with pytest.raises(ValueError, match=r"lacks: GPE, PERSON.*--map"):
        tiny_fit(nlp, dev=dev)
    scores = tiny_fit(nlp, dev=dev, label_map=names, overrides={"training.max_steps": 1})
    assert list(scores["ents_per_type"]) == ["GPE", "ORG", "PERSON"]
