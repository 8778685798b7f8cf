import json
import re
from dataclasses import replace

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from spacy_nsr.corpus.examples import pipeline_input
from spacy_nsr.crf import typed
from spacy_nsr.evaluation.mentions import Mention, mentions_of
from spacy_nsr.evaluation.predictions import Prediction
from spacy_nsr.evaluation.report import render_report
from spacy_nsr.evaluation.report.colours import Colours
from spacy_nsr.evaluation.report.document import render_document
from spacy_nsr.evaluation.report.marks import find_marks
from spacy_nsr.evaluation.report.trace import Trace, Word, run_traced
from spacy_nsr.pipeline import find_recognizer
from tests.evaluation.builders import VOCAB, ruler, tagged


def trace_of(linked, unlinked, edges=()):
    return Trace(
        words=[Word(token.idx, token.idx + len(token), "O") for token in linked],
        unary=np.zeros((len(linked), 2)),
        edges=np.array(edges, dtype=int).reshape(-1, 2),
        tables=lambda wanted: [np.zeros((2, 2)) for _ in wanted],
        linked=mentions_of(linked),
        unlinked=mentions_of(unlinked),
    )


def summary(marks, doc):
    return {doc.text[m.start : m.end]: (" ".join(m.kinds), *m.notes) for m in marks}


def test_every_kind_of_error_is_marked():
    gold = tagged("A/B-X B/B-X C D/B-X E/B-X F/I-X G/?")
    predicted = tagged("A/B-X B/B-Y C/B-X D E/B-X F G/B-X")
    assert summary(find_marks(Prediction(gold, predicted), None, scored={"X", "Y"}), gold) == {
        "A": ("entity", "Agrees with the gold data."),
        "B": ("entity error", "The gold data has “B” as X."),
        "C": ("entity error", "The gold data has no entity here."),
        "D": ("missed error", "The gold data has “D” as X."),
        "E": ("entity error", "The gold data has “E F” as X."),
        "G": ("entity", "Not scored: it touches a token that has no gold annotation."),
    }


def test_every_kind_of_change_is_marked():
    linked = tagged("A/B-X B/B-X C/B-X D E/B-X F/I-X G H I")
    unlinked = tagged("A/B-X B/B-Y C D/B-X E/B-X F/B-Y G H I")
    trace = trace_of(linked, unlinked, edges=[(0, 6), (7, 8)])
    assert summary(find_marks(Prediction(linked, linked), trace, scored=None), linked) == {
        "A": ("entity",),
        "B": ("entity changed", "Without skip edges: “B” as Y."),
        "C": ("entity changed", "Without skip edges: no entity."),
        "D": ("removed changed", "Skip edges removed “D” as X."),
        "E F": ("entity changed", "Without skip edges: “E” as X and “F” as Y."),
        "G": ("word",),
    }


def test_tables_of_changed_entities_are_kept_first():
    linked, unlinked = tagged("A/B-X A/B-X B/B-X B/B-X"), tagged("A/B-X A/B-X B/B-X B")
    trace = trace_of(linked, unlinked, edges=[(0, 1), (2, 3)])
    marks = find_marks(Prediction(linked, linked), trace, scored=None)
    links = render_document(linked.text, marks, trace, Colours(), max_tables=1).data["links"]
    assert links == [{"ends": [2, 3], "table": [0] * 4}, {"ends": [0, 1], "table": None}]


def test_tracing_gives_the_pipelines_own_output(trained_path, sample_docs):
    nlp = spacy.load(trained_path)
    gold = sample_docs[0]
    preset = {"label": "NEW", "pattern": gold[0].text}
    nlp.add_pipe("entity_ruler", before="nsr_ner").add_patterns([preset])
    nlp.add_pipe("merge_entities")
    doc, trace = run_traced(nlp, find_recognizer(nlp), pipeline_input(nlp, gold, raw_text=False))
    expected = nlp(pipeline_input(nlp, gold, raw_text=False))
    assert [vars(m) for m in mentions_of(doc)] == [vars(m) for m in mentions_of(expected)]

    before = nlp.get_pipe("entity_ruler")(pipeline_input(nlp, gold, raw_text=False))
    (unlinked,) = replace(nlp.get_pipe("nsr_ner").tagger, skip_edges=None)([before])
    spans = [(before[e.start : e.end], e.label) for e in unlinked]
    assert trace.unlinked == [Mention(s.start_char, s.end_char, label) for s, label in spans]
    assert len(trace.words) == len(gold)


def page_text(page):
    return " ".join(re.sub(r"<[^>]+>", " ", page[: page.index("<script")]).split())


def test_a_long_input_is_cut_openly_and_scored_in_full():
    docs = [tagged("Ann/B-PER sang | Bo/B-PER sang | Cy/B-PER sang") for _ in range(3)]
    text = page_text(render_report(ruler(Ann="PER"), docs, title="t", max_tokens=9))
    assert "the first 8 of 18 tokens, in 2 of 3 documents" in text
    assert "Document 2 (cut short)" in text
    assert text.count("sang") == 4
    assert "All entities 100.00 33.33 50.00 9" in text
    assert "Shown:" not in render_report(ruler(Ann="PER"), docs, title="t", max_tokens=18)


def test_a_cut_never_splits_a_gold_entity():
    doc = tagged("to New/B-LOC York/I-LOC we went")
    text = page_text(render_report(ruler(Ann="PER"), [doc], title="t", max_tokens=2))
    assert "the first 3 of 5 tokens" in text
    assert "New York LOC" in text


def test_gold_that_begins_after_the_shown_part_is_mentioned():
    docs = [Doc(VOCAB, words=["plain", "text"]), tagged("Ann/B-PER")]
    assert "There are no scores" in render_report(ruler(Ann="PER"), docs, title="t", max_tokens=2)


def test_tables_stay_within_their_budget_and_the_page_says_so(trained_nlp, sample_docs):
    doc = Doc.from_docs(sample_docs[:1] * 3)
    page = render_report(trained_nlp, [doc], title="t", max_tokens=len(doc))
    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    links = data["documents"][0]["links"]
    tables = [link["table"] for link in links if link["table"]]
    assert 0 < sum(map(len, tables)) <= 20 * len(doc)
    assert f"the tables of {len(tables)} of {len(links)} skip edges" in page_text(page)


def test_only_the_tables_that_are_drawn_are_made_dense(trained_nlp, sample_docs, monkeypatch):
    made, expand = [], typed.expand
    monkeypatch.setattr(typed, "expand", lambda tables: made.append(len(tables)) or expand(tables))
    doc = Doc.from_docs(sample_docs[:1] * 3)
    page = render_report(trained_nlp, [doc], title="t", max_tokens=len(doc))
    links = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["documents"][0]["links"]
    assert sum(made) == sum(bool(link["table"]) for link in links) < len(links)


def test_empty_documents_are_shown_and_no_documents_refused(trained_nlp):
    assert "Document 1" in render_report(trained_nlp, [Doc(VOCAB)], title="t")
    with pytest.raises(ValueError, match="no documents"):
        render_report(trained_nlp, [], title="t")


def test_another_components_label_that_the_data_lacks_is_no_error(trained_path):
    nlp = spacy.load(trained_path)
    ruler = nlp.add_pipe("entity_ruler", config={"overwrite_ents": True})
    ruler.add_patterns([{"label": "VERB", "pattern": "said"}])
    page = render_report(nlp, [tagged("she said so")], title="")
    assert ">VERB<" in page and '<mark class="entity error' not in page
