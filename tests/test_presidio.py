import socket

import pytest
import spacy
from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

import spacy_nsr
from spacy_nsr.presidio import nlp_engine

KINDS = ["PERSON", "LOCATION", "PHONE_NUMBER"]
TEXT = "Maria Okafor paid $20 in Lagos."


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    def refuse(*arguments):
        pytest.fail("The network was used.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture(scope="module")
def ready():
    return spacy_nsr.load("en_nsr")


def results(found):
    return sorted((each.start, each.entity_type, each.score) for each in found)


def test_the_scores_are_the_confidences(ready, caplog):
    analyzer = AnalyzerEngine(nlp_engine=nlp_engine(ready))
    person, _, place = ready(TEXT).ents
    expected = [(0, "PERSON", person._.nsr_confidence), (25, "LOCATION", place._.nsr_confidence)]
    assert results(analyzer.analyze(TEXT, "en", KINDS)) == expected
    batch = BatchAnalyzerEngine(analyzer).analyze_iterator([TEXT, ""], "en", entities=KINDS)
    assert list(map(results, batch)) == [expected, []]
    assert "not mapped" not in caplog.text


def test_context_words_raise_a_score_also_when_inflected():
    analyzer = AnalyzerEngine(nlp_engine=nlp_engine("en_nsr"))
    texts = [f"{words} 212-555-0147" for words in ("It is", "My phone is", "Phones:")]
    plain, *others = (analyzer.analyze(text, "en", ["PHONE_NUMBER"])[0].score for text in texts)
    assert min(others) > plain


def test_any_pipeline_serves_under_the_languages_that_are_named():
    nlp = spacy.blank("xx")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Bo"}])
    analyzer = AnalyzerEngine(nlp_engine=nlp_engine(nlp, ["de"]), supported_languages=["de"])
    assert results(analyzer.analyze("Bo kam", "de", ["PERSON"])) == [(0, "PERSON", 0.85)]
