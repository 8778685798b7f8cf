"""What is hidden in a text, given what a pipeline finds in it."""

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Span

from spacy_nsr.redaction import Finder
from spacy_nsr.redaction.placeholders import with_placeholders
from spacy_nsr.redaction.stretches import Stretch


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    names = {
        "PERSON": ["Ilse Varnhagen", "Minh Tran", "Zoë Müller", "Will de Groß", "Bo", "山田 太郎"],
        "ORG": ["The Bank of Torrel", "Next"],
        "CARDINAL": ["1042", "48", "32", "two"],
        "DATE": ["last March"],
    }
    patterns = [{"label": label, "pattern": name} for label in names for name in names[label]]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


def redacted(nlp, text, labels=()):
    [(doc, hidden)] = Finder(nlp, labels).find([nlp.make_doc(text)])
    return with_placeholders(doc, hidden, [f"[{each.label}]" for each in hidden]).text


@pytest.mark.parametrize(
    ("found", "text", "expected"),
    [
        ("Minh Tran", "minh: ok, MINH TRAN", "[PERSON]: ok, [PERSON]"),
        ("Minh Tran", "mtran tranminh getMinhData minh77", "[PERSON] [PERSON] [PERSON] [PERSON]"),
        ("Minh Tran", "a strange transfer", "a strange transfer"),
        ("Ilse Varnhagen", "varnhagen_cv.pdf, my-ilse-cv.pdf", "[PERSON], [PERSON]"),
        ("Ilse Varnhagen", "Varnhagens, Reis-Varnhagen, ilse.v", "[PERSON], [PERSON], [PERSON]"),
        ("Ilse Varnhagen", "Varn\xadhagen's <b>\uff29lse</b>", "[PERSON]'s <b>[PERSON]</b>"),
        ("Ilse Varnhagen", "/home/ilse/x, İLSE", "/home/[PERSON]/x, [PERSON]"),
        ("Zoë Müller", "Zoe\u0308, MUELLER, muller", "[PERSON], [PERSON], [PERSON]"),
        ("Will de Groß", "GROSS, Will, will_x", "[PERSON], [PERSON], [PERSON]"),
        ("Will de Groß", "it will do, de facto\nwill: ok", "it will do, de facto\n[PERSON]: ok"),
        ("Bo", "Bo's boat, bob", "[PERSON]'s boat, bob"),
        ("山田 太郎", "今日は山田さんが", "今日は[PERSON]さんが"),
        ("The Bank of Torrel", "The end of torrel-based work", "The end of [ORG]-based work"),
        ("Next", "the next NEXT", "the next [ORG]"),
        ("last March", "March on, at last", "March on, at last"),
        ("two", "Two T-1042 and 48-a-b", "Two [CARDINAL] and [CARDINAL]"),
    ],
)
def test_a_name_is_hidden_wherever_it_or_a_part_of_it_stands(nlp, found, text, expected):
    assert redacted(nlp, f"{found}\n\n1042\n\n{text}").split("\n\n")[2] == expected


IDENTIFIERS = {
    "EMAIL": [
        "poak77@example.org",
        "d.o'neil+tax@mail.fjord.example",
        "zoë@müller.example",
        "root@db-7",
        "poak77%40example.org",
        '"p oak"@example.org',
        "poak77 @ example.org",
        "poak77[at]example.org",
        "poak77\uff20example.org",
    ],
    "URL": [
        "https://example.org/a?b=c&d=%20e#f",
        "postgres://app:secret@db.internal:5432/main",
        "www.fjord.example",
        "example.org",
        "intranet.corp/people/17",
    ],
    "IP": ["192.0.2.17", "192.000.002.017:8080", "2001:db8::8a2e:370:7334", "::ffff:192.0.2.1"],
    "IBAN": [
        "GB82 WEST 1234 5698 7654 32",
        "Gb82west12345698765432",
        "BE68 5390 0754 7034",
        "DE89 3704 0044\n0532 0130 00",
        "GB82 WEST 1234 5698 7654 33",
    ],
    "CARD": [
        "4111-1111-1111-1111",
        "4111 1111 1111 1111 737",
        "4111111111111111",
        "3782 822463 10005",
    ],
    "PHONE": [
        "212-555-0147",
        "2125550147",
        "(212) 555-0147 ext. 12",
        "212\xa0555\u20110147",
        "555-0147",
        "+44 20 7946 0958",
        "+44 (0)20 7946 0958",
        "(+49) 30/23125 123",
        "+44 20\n7946 0958",
        "212·555·0147",
        "06.39.98.41.27",
        "20 12 34 56",
        "612 345 678",
    ],
    "ID": [
        "48-2213-AB",
        "INC0012345",
        "987654321",
        "4111 1111 1111 1112",
        "9f86d081-884c-4d65-9a2f-eaa0c55ad015",
        "00:1a:2b:3c:4d:5e",
        "xK9fQ2mZ7b",
    ],
}


@pytest.mark.parametrize(
    ("label", "identifier"), [(label, each) for label, row in IDENTIFIERS.items() for each in row]
)
def test_an_identifier_is_hidden_whole(nlp, label, identifier):
    for frame in "{}", "Use {} from now on.", "It is {}.", "<td>{}</td>", 'a,"{}",b', "是{} 了":
        assert redacted(nlp, frame.format(identifier)) == frame.format(f"[{label}]")


def test_identifiers_side_by_side_are_each_hidden(nlp):
    text = "to 12 GB82 WEST 1234 5698 7654 32 BE68 5390 0754 7034 4111 1111 1111 1111 12/27"
    assert redacted(nlp, text) == "to 12 [IBAN] [IBAN] [CARD] 12/27"
    assert redacted(nlp, "2025-03-11 08:42 555-0147 09:15") == "2025-03-11 08:42 [PHONE] 09:15"


def test_ordinary_numbers_and_words_stay(nlp):
    text = (
        "On 2025-03-11 08:42:10, 11.03.2025 or 3/11/25 (2025-03-11T08:42:10Z), the 25-year-old "
        "paid 1,250,000 or 2 500 000 or 12345.67 for 100000km in 1990-1995. 450 came, e.g. at "
        "5 @ 3.50 each. See report.pdf, v2.10.3, COVID-19, B2B, H1N1, std::map and 3.1415926."
    )
    assert redacted(nlp, text) == text


def test_labels_choose_what_is_hidden_but_nothing_is_hidden_in_part(nlp):
    text = "Minh Tran <tran@example.org> sent two to x@example.org on 212-555-0147."
    assert redacted(nlp, text, ["PERSON"]) == (
        "[PERSON] <[PERSON]> sent two to x@example.org on 212-555-0147."
    )
    assert redacted(spacy.blank("en"), text, ["EMAIL"]) == (
        "Minh Tran <[EMAIL]> sent two to [EMAIL] on 212-555-0147."
    )
    with pytest.raises(ValueError, match=r"'PER'.*CARD, CARDINAL, DATE, EMAIL"):
        Finder(nlp, ["PER"])


@pytest.mark.parametrize("pipes", [[], ["sentencizer"], ["entity_ruler"], ["span_ruler"]])
@pytest.mark.filterwarnings("ignore:.W036")
def test_a_pipeline_that_finds_no_entities_is_refused(pipes):
    nlp = spacy.blank("en")
    for name in pipes:
        nlp.add_pipe(name)
    with pytest.raises(ValueError, match="would hide no names"):
        Finder(nlp)


def test_a_plain_function_may_find_the_entities():
    @spacy.Language.component("test_redactor_first_word")
    def first_word(doc):
        doc.ents = [Span(doc, 0, 1, "X")]
        return doc

    nlp = spacy.blank("en")
    nlp.add_pipe("test_redactor_first_word")
    assert redacted(nlp, "Ana rows.") == "[X] rows."


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text("ab. \n", max_size=20), st.sets(st.integers(0, 20)))
def test_placeholders_replace_their_characters_and_no_others(nlp, text, cuts):
    cuts = sorted(cuts)
    pairs = [(a, b) for a, b in zip(cuts[::2], cuts[1::2], strict=False) if b <= len(text)]
    pairs = [(a, b) for a, b in pairs if text[a:b] == text[a:b].strip()]
    expected = text
    for start, end in reversed(pairs):
        expected = f"{expected[:start]}[X]{expected[end:]}"
    hidden = [Stretch(*pair, "X") for pair in pairs]
    doc = with_placeholders(nlp.make_doc(text), hidden, ["[X]"] * len(pairs))
    assert doc.text == expected
    assert [entity.text for entity in doc.ents] == ["[X]"] * len(pairs)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*" \n.-@:/+7aßﬁ\u0301\u200b¨山", "Varnhagen", "555-0147", "x.org"]))
)
def test_no_spelling_around_a_name_keeps_it_from_being_hidden(nlp, pieces):
    assert "varnhagen" not in redacted(nlp, "Ilse Varnhagen " + "".join(pieces)).lower()
