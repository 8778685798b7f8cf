import re
from itertools import product

import pytest
import spacy
from spacy.tokens import Span

from spacy_nsr.text import aliases
from spacy_nsr.text.tokenizer import make_tokenizer


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("xx")
    nlp.tokenizer = make_tokenizer(nlp)
    nlp.add_pipe("nsr_aliases")
    return nlp


def marked(nlp, text, label="PERSON"):
    """The Doc of a text in which each mention is written {Name|group}, and those groups."""
    plain, spans, groups = "", [], []
    for before, name, group in re.findall(r"(.*?)(?:\{(.*?)\|(\w)\}|$)", text):
        plain += before + name
        spans += [(len(plain) - len(name), len(plain), label)] * bool(name)
        groups += group
    doc = nlp.make_doc(plain)
    doc.ents = [doc.char_span(*span) for span in spans]
    return doc, groups


def pattern(values):
    return [values.index(value) for value in values]


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("PERSON", "{Okafor|a} met {Bo Lind|b}. {Maria Okafor|a} left {Bo|b}, said {OKAFOR|a}."),
        ("PER", "{Maria C. Okafor|a}, {M. Okafor|a}, {Okafor, Maria|a} and {Maria Okafor|a}"),
        ("PERSON", "{Zoë Müller|a} is {Zoe Muller|a}; {Robert Reis|b} is {Bob|b} or {Rob Reis|b}"),
        ("PERSON", "{Maria Okafor|a} and {Chidi Okafor|b}: {Okafor|c} and {Chidi|b}"),
        ("PERSON", "{Ana Lee|a} rose. {Lee|a} spoke of {Bo Lee|b}. {Lee|c} sat, and {Lee|c} slept"),
        ("PERSON", "{Lee|c} rose. {Ana Lee|a} spoke of {Bo Lee|b}"),
        ("PERSON", "Captain {Lind|a} and Miss {Lind|b}; {Elizabeth|c}, {Lizzy|c}, {Eliz|d}"),
        ("PERSON", "{Lee Grant|a} and {Ana Lee|b} saw {Lee|c}"),
        ("PERSON", "Mr {Bennet|a} told Mrs. {Bennet|b}, and {Mr. Bennet|a} left {Miss Bennet|c}"),
        ("PERSON", "{Chidi Okafor|a} came with Mr {Okafor|b} and Mrs {Okafor|c}"),
        ("PERSON", "{Maria Okafor|a} and {Paul Okafor|b}: Mr {Okafor|b} and Ms {Okafor|a}"),
        ("PERSON", "{Daniel Reis|a}, {Daniela Reis|b}, {Paul Lind Jr.|c} and {Paul Lind Sr.|d}"),
        ("PERSON", "{Kurt Wald|a}, better known as {Tiger|a}, and {Bo|b}. {Tiger|a} wrote."),
        ("ORG", "{the World Health Organization|a} or {WHO|a}, {Bank of Ghana|b} or {BoG|b}"),
        ("ORG", "{Korvane Pty Ltd|a}, {Korvane|a} and {Korvane Ltd.|a}"),
        ("ORG", "{Acme Foods|a} and {Acme Motors|b} but {Acme|c}"),
        ("ORG", "{Barry University|a} and {Barry University School of Law|b}"),
        ("PERSON", "{Tom Anderson|a}, {Tom Andersen|b}, {Andreas Berg|c} and {Andrea Berg|d}"),
        ("COMPANY_NAME", "{Acme Ltd|a} or {Acme Inc|a}"),
        ("PRODUCT_NAME", "{Pixel 8|a} and {Pixel 8 Pro|b}"),
        ("GPE", "{United States|a}, {U.S.|a}, {New York|b}, {York|c}"),
        ("DRUG", "{dopamine|a} ({DA|a}), {Dopamine|a}, {DA|a} and {levodopa|b} ({Sinemet|c})"),
    ],
)
def test_mentions_share_an_id_unless_two_fit(nlp, label, text):
    doc, groups = marked(nlp, text, label)
    ids = [ent.id_ for ent in nlp(doc).ents]
    assert all(ids) and pattern(ids) == pattern(groups)
    assert [ent.id_ for ent in nlp(doc).ents] == ids


def test_the_id_is_the_fullest_name_and_labels_stay_apart(nlp):
    doc = nlp.make_doc("Paris met Paris Lind in Paris in May")
    places = [(0, 1, "PERSON"), (2, 4, "PERSON"), (5, 6, "GPE"), (7, 8, "DATE")]
    doc.ents = [Span(doc, *place) for place in places]
    assert [ent.id_ for ent in nlp(doc).ents] == ["Paris Lind", "Paris Lind", "Paris", ""]


def test_a_rulers_id_stays_and_spreads(nlp):
    doc = nlp.make_doc("Maria Okafor and Okafor , Bo Lind and Lind and Bo")
    ids = {(0, 2): "", (3, 4): "emp-7", (5, 7): "", (8, 9): "a", (10, 11): "b"}
    doc.ents = [Span(doc, *at, "PERSON", span_id=own) for at, own in ids.items()]
    assert [ent.id_ for ent in nlp(doc).ents] == ["emp-7", "emp-7", "Bo Lind", "a", "b"]


def test_a_doc_with_nothing_in_it(nlp):
    assert not nlp("").ents and not nlp("No names").ents


def test_comparisons_grow_linearly_with_people_of_one_surname(monkeypatch):
    calls, fits = [], aliases._fits
    monkeypatch.setattr(aliases, "_fits", lambda *pair: calls.append(1) or fits(*pair))
    letters = "bcdfhjkqvwxzy"  # They spell no title and no nickname.
    names = [f"{''.join(word).title()} Lee" for word in product(letters, repeat=3)]
    mentions = [aliases.Mention("PERSON", name) for name in [*names, "Lee", "Zyx"]]
    assert aliases.group(mentions) == [*range(len(names) + 1), names.index("Zyx Lee")]
    assert len(calls) < 20 * len(names)
