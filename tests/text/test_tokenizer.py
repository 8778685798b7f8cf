import pickle
import subprocess
import sys

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.attrs import IS_STOP

from spacy_nsr.corpus import read_docs
from spacy_nsr.text.tokenizer import TOKENIZER, takes_linear_time

PIECES = [*"aAn1 .,'\u2019-_@:/(&<\n\t\xa0\xad\u0301\u200b\u200d\u4e2d", "www.", "Mr.", "n't"]
texts = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf8"), max_size=20).map("".join)
seeded = settings(max_examples=300, derandomize=True, deadline=None)


def blank(lang="en"):
    return spacy.blank(lang, config={"nlp": {"tokenizer": {"@tokenizers": TOKENIZER}}})


def words(nlp, text):
    return [token.text for token in nlp(text)]


@pytest.fixture(scope="module")
def nlp():
    return blank()


# A space stands for a cut.
@pytest.mark.parametrize(
    "tokens",
    [
        "< li > Ines < / li >",
        "** Ines **",
        "_ Ines _",
        "[ Ines ] ( https://example.net/a_(b)?c=1 ) .",
        "2031 , Ines , 1,200.50",
        "7 , 2031",
        "https://example.net/a , Ines | Oslo",
        '{ " to " : " Ines \\n Roe " }',
        "cc = Ines ; Roe / Oslo",
        "Ines &amp; Roe &#160; Oslo",
        "Memo _ Ines _ Roe",
        "Roe . [ 12 ]",
        "Roe \xb2",
        "Roe . Then",
        "Oslo - based",
        "Roe \u2014 Ines",
        "# Oslo",
        "@ Ines",
        "Ines \U0001f44d\U0001f3fd \U0001f469\u200d\U0001f52c \U0001f1f3\U0001f1f4",
        "Ines ? ? ...",
        "Roe 's",
        "ROE \u2019S",
        "Inc. 's",
        "' Ines '",
        "ca n't",
        "we 'll",
        "l' Islande",
        "dell\u2019 Umbria",
        "Bursa 'ya",
        "( Mr. Roe )",
        "J.K. Roe",
        "U.S. - made",
        "20 \xb0 C .",
        "US $ 40",
        "< ines.roe+x@mail.example.net > ,",
        "\ufeff Ines \u200e",
        "Ines \u200b Roe",
        "\u674e \u660e \u5728 IBM \u5de5 \u4f5c \u3002",
        "\u30bd \u30cb \u30fc \u306e",
        "\uc11c \uc6b8 \uc5d0",
        "\u0e17\u0e35\u0e48 \u0e44 \u0e17 \u0e22",
        "\u0926\u093f\u0932\u094d\u0932\u0940 \u0964",
    ],
)
def test_cuts(nlp, tokens):
    assert words(nlp, tokens.replace(" ", "")) == tokens.split(" ")


def test_keeps_whole(nlp):
    text = (
        "Mr. U.S. U.S AT&T Ph.D. e.g. z.B. \xc9. O'Neill D'Souza 3.5 -2 .75 10:30 1/2/2031 F-16 "
        "1990s 10.0.0.1 example.net example.org/a/B www.example.net/?a=1 o'hara@example.net "
        "@ines_77 snake_case Rene\u0301e Hen\xadri\xadette \u0645\u06cc\u200c\u0631\u0648\u062f"
    )
    assert words(nlp, text) == text.split()


@seeded
@given(texts)
def test_text_is_kept_and_explained(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    explained = [word for _, word in nlp.tokenizer.explain(text)]
    assert explained == [token.text for token in doc if not token.is_space]


@pytest.mark.parametrize("unit", ["(", "!a", "a.", "1:1.", "a@", "ftp://:.", "www.(", "a\u0301"])
def test_a_long_run_does_not_stall(nlp, unit):
    """In quadratic time, each would take many minutes."""
    text = unit * (100_000 // len(unit))
    assert sum(map(len, nlp(text))) == len(text)


def test_only_ours_is_known_to_take_linear_time(nlp):
    assert takes_linear_time(nlp.tokenizer)
    assert not takes_linear_time(spacy.blank("en").tokenizer)


def test_special_cases_apply_and_are_saved(tmp_path):
    nlp = blank()
    nlp.tokenizer.add_special_case("C++", [{"ORTH": "C++"}])
    nlp.tokenizer.add_special_case("gonna", [{"ORTH": "gon"}, {"ORTH": "na"}])
    nlp.to_disk(tmp_path)
    for copy in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert words(copy, "(C++,gonna) 1,Ines") == "( C++ , gon na ) 1 , Ines".split()  # noqa: SIM905
        assert copy("The")[0].is_stop


def test_spacy_finds_it_with_no_import():
    config = {"nlp": {"tokenizer": {"@tokenizers": TOKENIZER}}}
    code = f"import spacy; assert len(spacy.blank('xx', config={config})('1,Ines')) == 3"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("lang", ["zh", "ja", "th", "ko"])
def test_needs_no_segmenter(lang):
    assert words(blank(lang), "\u6771\u4eac Roe") == ["\u6771", "\u4eac", "Roe"]


@pytest.fixture(scope="module", params=["en", "tr"])
def getters(request):
    ours = blank(request.param).vocab.lex_attr_getters
    theirs = spacy.blank(request.param).vocab.lex_attr_getters
    assert ours.keys() == theirs.keys()
    assert ours[IS_STOP].func is not theirs[IS_STOP].func
    return [(ours[attr], theirs[attr]) for attr in theirs]


@seeded
@given(texts.filter(bool))
def test_lexical_attributes_are_spacys(getters, text):
    assert [ours(text) for ours, _ in getters] == [theirs(text) for _, theirs in getters]


def test_lexical_attributes_of_marks_and_numbers_are_spacys(getters):
    cases = [*map(chr, range(0x3100)), "''", "``", "US$", "'S", "THE", "a@b.cd", "x" * 100]
    cases += ["Ten", "FIFTH", "21st", "-one", "t.en", "1/2", "on", "\u00fc\u00e7"]
    for ours, theirs in getters:
        assert list(map(ours, cases)) == list(map(theirs, cases))


@pytest.mark.filterwarnings("ignore:.*no boundaries between documents")
def test_the_words_of_a_column_file_are_cut_by_character(nlp, tmp_path):
    path = tmp_path / "in.conll"
    rows = "大阪 B-LOC\nX-ray O\n\n来た O\n東京 B-LOC\n大学 I-LOC\n"
    path.write_text(rows, encoding="utf8")
    [doc], [whole] = read_docs(path, nlp), read_docs(path, spacy.blank("xx"))
    assert [token.text for token in doc] == [*"大阪", "X-ray", *"来た東京大学"]
    assert len(whole) == 5
    for spans in "ents", "sents":
        assert [s.text for s in getattr(doc, spans)] == [s.text for s in getattr(whole, spans)]
