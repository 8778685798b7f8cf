import os
import re
import shutil
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import spacy
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from spacy.tokens import Doc

import spacy_nsr
from spacy_nsr.corpus.examples import pipeline_input
from spacy_nsr.evaluation import evaluate
from spacy_nsr.evaluation.report import render_report
from tests.evaluation.builders import ruler, tagged
from tests.support import ROOT

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1400,900",
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    chromedriver = shutil.which("chromedriver")
    if not (chromium and chromedriver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it.
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Open a report and return a finder by CSS selector. The page may log and fetch nothing."""

    def open_report(nlp, docs, title="Report"):
        path = tmp_path / "report.html"
        path.write_text(render_report(nlp, docs, title=title), encoding="utf-8")
        browser.get(path.as_uri())
        return lambda selector: browser.find_elements(By.CSS_SELECTOR, selector)

    yield open_report
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def heat_map(browser, name):
    titles = browser.execute_script(
        "return [...document.querySelectorAll(`#${arguments[0]} tbody tr`)]"
        ".map(row => [...row.querySelectorAll('td')].map(cell => cell.title))",
        name,
    )
    return np.array(
        [[float(t.split()[-1].replace("forbidden", "-inf")) for t in row] for row in titles]
    )


def test_selecting_an_entity_shows_its_links_and_the_models_tables(
    browser, show, trained_nlp, sample_docs
):
    pipe = trained_nlp.get_pipe("nsr_ner")
    gold = Doc.from_docs(sample_docs[:1] * 3)
    graph = pipe.factor_graph(pipeline_input(trained_nlp, gold, raw_text=False))
    edges, tables = graph.edges[graph.n_transitions :], graph.pairwise[graph.n_transitions :]
    ents = trained_nlp(pipeline_input(trained_nlp, gold, raw_text=False)).ents
    # A word in the middle of a chain of links sees its tables from both sides.
    index, ent = next(
        (i, ent)
        for i, ent in enumerate(ents)
        if len(ent) == 1 and ent.start in edges[:, 0] and ent.start in edges[:, 1]
    )
    expected = {b: table for (a, b), table in zip(edges, tables, strict=True) if a == ent.start}
    expected |= {a: table.T for (a, b), table in zip(edges, tables, strict=True) if b == ent.start}

    find = show(trained_nlp, [gold, *sample_docs])
    find("mark.entity")[index].click()
    assert f"confidence {ent._.nsr_confidence:.3f}" in find("#panel")[0].text
    assert len(find("mark.linked")) == len(expected)
    for button, other in zip(find(".link"), sorted(expected), strict=True):
        button.click()
        unary = graph.unary[[ent.start, other]]
        np.testing.assert_allclose(heat_map(browser, "unary"), unary, atol=0.006)
        np.testing.assert_allclose(heat_map(browser, "skip"), expected[other], atol=0.006)
        (chosen,) = find("#skip td.chosen")
        assert chosen.get_attribute("title").startswith(f"S-{ent.label_}, ")


def lightness(mark):
    return sum(map(float, re.findall(r"[\d.]+", mark.value_of_css_property("background-color"))))


def test_shading_and_the_reliability_plot_follow_confidence(
    browser, show, trained_path, sample_docs
):
    nlp = spacy.load(trained_path)
    # As it is, the model may be so sure of this corpus that every confidence rounds to 1.
    pipe = nlp.get_pipe("nsr_ner")
    pipe.learnt = pipe.learnt.with_calibration([weight / 10 for weight in pipe.learnt.calibration])
    find = show(nlp, sample_docs)
    inputs = (pipeline_input(nlp, doc, raw_text=False) for doc in sample_docs)
    ents = [ent for doc in nlp.pipe(inputs) for ent in doc.ents]
    marks = find("mark.entity")
    assert len(marks) == len(ents)
    label = Counter(ent.label_ for ent in ents).most_common(1)[0][0]
    own = sorted((ent._.nsr_confidence, i) for i, ent in enumerate(ents) if ent.label_ == label)
    weakest, strongest = (lightness(marks[i]) for _, i in (own[0], own[-1]))
    assert weakest > strongest
    reliability = evaluate(nlp, sample_docs).reliability
    assert len(find("#reliability circle")) == len(reliability.bins)


def test_errors_can_be_stepped_through_and_the_keyboard_selects(show):
    find = show(ruler(Ann="PER", Bo="LOC"), [tagged("Ann/B-PER Bo/B-PER"), tagged("Cy/B-PER")])
    visited = [find("#panel .name")[0].text]
    for _ in range(2):
        find(".next[data-kind=error]")[0].click()
        visited.append(find("#panel .name")[0].text)
    assert visited == ["Bo", "Cy", "Bo"]
    find("mark")[0].send_keys(Keys.ENTER)
    assert "Agrees with the gold data" in find("#panel")[0].text


HOSTILE = """</script><script>document.title='run'</script><!--"'><hr>{text}{{7*7}}&amp;"""


def test_text_labels_and_title_stay_text(browser, show, trained_path):
    nlp = spacy.load(trained_path)
    nlp.get_pipe("nsr_ner").add_label(HOSTILE)
    word = "X" + HOSTILE
    patterns = [{"label": HOSTILE, "pattern": [{"ORTH": word}]}]
    nlp.add_pipe("entity_ruler", before="nsr_ner").add_patterns(patterns)
    doc = Doc(
        nlp.vocab,
        words=[HOSTILE, "in", word, "and", word, "or", HOSTILE],
        ents=["O", "O", f"B-{HOSTILE}", "O", "O", "O", f"B-{HOSTILE}"],
    )
    find = show(nlp, [doc], title=HOSTILE)

    assert browser.title == find("h1")[0].text == HOSTILE
    assert find(".entities")[0].text.startswith(HOSTILE)
    assert HOSTILE in [node.text for node in find("mark .label")]
    assert HOSTILE in [node.text for node in find("#scores th")]
    assert HOSTILE in [node.text for node in find(".chip")]
    panels = []
    for mark in find("mark"):
        mark.send_keys(Keys.ENTER)
        panels.append(find("#panel")[0].text)
        assert (len(find("script")), find("hr")) == (2, [])
    assert any(text.startswith(f"{word}\n{HOSTILE},") and "Columns" in text for text in panels)


def test_the_demo_opens_on_an_answer_that_a_skip_edge_changed(show):
    nlp = spacy_nsr.load("en_nsr")
    find = show(nlp, [nlp.make_doc((ROOT / "assets/demo/match.txt").read_text("utf8"))])
    (selected,) = find("mark.selected")
    assert "changed" in selected.get_attribute("class")
    assert "Without skip edges" in find("#panel")[0].text and find("#skip")
    chips = {chip.text: chip.value_of_css_property("background-color") for chip in find(".chip")}
    assert set(chips) == {label.text for label in find("mark.entity > .label")}
    assert {"PERSON", "DATE"} < set(chips) and len(chips) < 18
    colours = [np.array(re.findall(r"\d+", colour)[:3], dtype=int) for colour in chips.values()]
    assert min(np.linalg.norm(a - b) for a, b in combinations(colours, 2)) > 50


def test_who_is_in_a_document_leads_to_each_mention(show):
    nlp = spacy.blank("en")
    names = ["Ana Reis", "Reis", "Bo"]
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": n} for n in names])
    find = show(nlp, [nlp.make_doc("Bo met Ana Reis. Reis left.")])
    assert [member.text for member in find(".member")] == ["Ana Reis 2", "Bo 1"]
    for expected in "Ana Reis", "Reis":
        find(".member")[0].click()
        assert find("#panel .name")[0].text == expected and len(find("mark.alias")) == 2
