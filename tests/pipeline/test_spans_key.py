"""A recogniser that writes to doc.spans, beside one that writes to doc.ents."""

import json

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example
from typer.testing import CliRunner

from spacy_nsr import fit
from spacy_nsr.cli import app
from spacy_nsr.evaluation import evaluate
from tests.support import TINY, make_doc
from tests.training.tiny import SCHEDULE, tiny_nlp

TOWNS = "Oslo", "Lagos", "Lima", "Perth", "Graz", "Kobe"
TEXT = "She left the Bank of Lima today ."
STEPS = SCHEDULE | {"training.max_steps": 40, "training.eval_frequency": 20}


def nested_docs(nlp):
    docs = []
    for town in TOWNS * 2:
        doc = make_doc(nlp, f"She left the Bank/B-ORG of/I-ORG {town}/I-ORG today .")
        doc.spans["inner"] = [Span(doc, 5, 6, "TOWN")]
        docs.append(doc)
    return docs


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    nlp, path = tiny_nlp(), tmp_path_factory.mktemp("both")
    fit(nlp, nested_docs(nlp), nested_docs(nlp), overrides=STEPS)
    nlp.add_pipe("nsr_ner", "inner", config=TINY | {"spans_key": "inner"})
    docs = nested_docs(nlp)
    assert fit(nlp, docs, docs, component="inner", overrides=STEPS)["ents_f"] == 1
    assert [ent.label_ for ent in docs[0].ents] == ["ORG"]
    nlp.to_disk(path)
    return path


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == 0, result.output


def test_entities_nest_and_each_has_its_confidence(both):
    nlp = spacy.load(both)
    doc = nlp(TEXT)
    ((outer,), (inner,)) = doc.ents, doc.spans["inner"]
    assert [(s.text, s.label_) for s in (outer, inner)] == [
        ("Bank of Lima", "ORG"),
        ("Lima", "TOWN"),
    ]
    assert doc.spans["inner"].attrs["scores"] == [inner._.nsr_confidence]
    assert 0.5 < inner._.nsr_confidence < 1 and inner._.nsr_confidence != outer._.nsr_confidence
    copy = Doc(nlp.vocab).from_bytes(doc.to_bytes())
    assert copy.spans["inner"][0]._.nsr_confidence == inner._.nsr_confidence
    assert list(nlp("").spans["inner"]) == []


def test_each_is_scored_against_its_own_gold(both):
    nlp = spacy.load(both)
    docs = nested_docs(nlp)
    docs[0].spans["inner"] = []
    scores = nlp.evaluate([Example(nlp.make_doc(doc.text), doc) for doc in docs])
    assert (scores["ents_f"], scores["spans_inner_p"]) == (1, pytest.approx(11 / 12))
    assert list(evaluate(nlp, docs).per_type) == ["ORG"]
    towns = [make_doc(nlp, "She left the Bank of Lima/B-TOWN today .")]
    assert evaluate(nlp, towns).overall.f1 == 1


def test_annotate_and_report_show_both(both, tmp_path):
    (source := tmp_path / "in.txt").write_text(TEXT)
    for name in "out.jsonl", "out.conll":
        run("annotate", both, source, tmp_path / name)
    spans = json.loads((tmp_path / "out.jsonl").read_text())["spans"]
    assert [(s["label"], s.get("key")) for s in spans] == [("ORG", None), ("TOWN", "inner")]
    assert "Lima\tI-ORG\tB-TOWN" in (tmp_path / "out.conll").read_text()
    run("annotate", both, source, tmp_path / "hidden.jsonl", "--redact", "--labels", "TOWN")
    assert "Bank of [TOWN]" in (tmp_path / "hidden.jsonl").read_text()
    run("report", both, source, "--output", tmp_path / "page.html")
    closing = 'Lima<span class="label">TOWN</span></mark><span class="label">ORG</span></mark>'
    assert closing in (tmp_path / "page.html").read_text(encoding="utf8")


def test_a_loop_of_ones_own_and_a_file_train_from_the_group(tmp_path):
    nlp = tiny_nlp(spans_key="inner")
    examples = [Example(nlp.make_doc(doc.text), doc) for doc in nested_docs(nlp)]
    optimizer = nlp.initialize(lambda: examples)
    assert nlp.update(examples, sgd=optimizer)["nsr_ner"] > 0
    assert nlp.get_pipe("nsr_ner").labels == ("TOWN",)
    DocBin(docs=nested_docs(nlp)).to_disk(path := tmp_path / "train.spacy")
    fit(other := tiny_nlp(spans_key="inner"), path, path, overrides=STEPS)
    doc = other(TEXT)
    assert [span.text for span in doc.spans["inner"]] == ["Lima"]
    assert not doc.has_annotation("ENT_IOB")


def test_gold_that_it_cannot_learn_from_is_refused():
    nlp = tiny_nlp(spans_key="other")
    doc = nested_docs(nlp)[0]
    with pytest.raises(ValueError, match="which no training Doc has"):
        nlp.initialize(lambda: [Example(doc, doc)])
    doc.spans["other"] = [Span(doc, 3, 6, "A"), Span(doc, 5, 6, "B")]
    with pytest.raises(ValueError, match="'Bank of Oslo' and 'Oslo' overlap"):
        nlp.initialize(lambda: [Example(doc, doc)])


def test_the_outer_entities_are_never_learnt_as_inner_ones(tmp_path):
    docs = nested_docs(nlp := tiny_nlp(spans_key="inner"))
    del docs[0].spans["inner"]
    fit(nlp, docs, docs, overrides=SCHEDULE)
    DocBin(docs=docs).to_disk(train := tmp_path / "train.spacy")
    (dev := tmp_path / "dev.conll").write_text("in O\nLima B-TOWN\n")
    fit(other := tiny_nlp(spans_key="inner"), train, dev, overrides=SCHEDULE)
    assert nlp.get_pipe("nsr_ner").labels == other.get_pipe("nsr_ner").labels == ("TOWN",)
    with pytest.raises(ValueError, match="nothing to keep"):
        fit(tiny_nlp(spans_key="inner"), docs, start_from="xx_nsr", keep="all")


def test_suggest_goes_by_the_one_that_sets_the_entities(both, tmp_path):
    (tmp_path / "in.txt").write_text(TEXT)
    run("suggest", both, tmp_path / "in.txt", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text())["text"] == TEXT
