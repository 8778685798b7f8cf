"""Normal forms and piece vectors, which CharBiLSTM.v3 reads."""

import hashlib
import unicodedata

import numpy as np
import pytest
import safetensors.numpy
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc

import spacy_nsr
from spacy_nsr.ml.pieces import PIECE_WIDTH, TABLE
from spacy_nsr.ml.word_types import type_tables
from spacy_nsr.native import extension
from spacy_nsr.text.forms import normal_form

WORDS = ["Zoë", "O'Neill", "met", "Griffin", "in", "Zürich", "and", "Zoë", "left"]


@pytest.fixture(scope="module")
def plain_table():
    arrays = safetensors.numpy.load(TABLE.read_bytes())
    rows = dict(zip(arrays["keys"].tolist(), arrays["codes"], strict=True))
    return lambda piece, continues: (
        None
        if (codes := rows.get(extension().PieceTable.key(piece, continues))) is None
        else arrays["runs"][np.arange(len(codes)), codes].ravel()
    )


def vectors_of(words):
    keys = np.zeros(len(words), dtype=np.uint64)
    return type_tables(np.zeros(0, dtype=int), True).describe(words, keys, keys)[-1]


def cut(word, find):
    """BERT's longest match first, on each run of letters and each mark."""
    vectors = []
    for run in word.replace("-", " - ").replace("山", " 山 ").split():
        start = 0
        while start < len(run):
            ends = range(len(run), start, -1)
            end = next((e for e in ends if find(run[start:e], start > 0) is not None), None)
            vectors += [find(run[start:end], start > 0)] if end else []
            start = end or start + 1
    return vectors


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("aeinrstlAELNé7-дД山\U0001f9ff", min_size=1, max_size=14))
def test_a_vector_is_that_of_the_case_with_the_fewest_pieces(plain_table, word):
    own, *others = (cut(form, plain_table) for form in (word, word.capitalize(), word.lower()))
    pieces = min([own, *filter(None, others)], key=len)
    expected = np.sum(pieces, axis=0) / len(pieces) ** 0.5 if pieces else np.zeros(PIECE_WIDTH)
    np.testing.assert_allclose(vectors_of([word])[0], expected, atol=1e-5)


def test_a_city_is_nearer_to_its_name_in_another_script_than_to_a_verb():
    city, *others = vectors_of(["Berlin", "Берлин", "walking"])
    assert city @ others[0] > 3 * abs(city @ others[1])


def test_the_table_on_which_saved_models_depend_never_changes():
    assert hashlib.sha256(TABLE.read_bytes()).hexdigest() == (
        "1cc5241c10ea6c22c47b390867fc814316d02c4b06fbeb8ee41a5eda3123f389"
    )


@pytest.mark.parametrize(
    "retyped",
    [
        [unicodedata.normalize("NFD", word) for word in WORDS],
        [word.replace("ffi", "\ufb03").replace("'", "\u2019") for word in WORDS],
        [f"\u200e{word[:2]}\xad{word[2:]}" for word in WORDS],
        [word.translate({c: c + 0xFEE0 for c in range(65, 123)}) for word in WORDS[:-2]]
        + WORDS[-2:],
    ],
)
def test_other_unicode_forms_score_and_link_as_the_plain_one(retyped):
    nlp = spacy_nsr.load("en_nsr")
    plain, other = (
        nlp.get_pipe("nsr_ner").factor_graph(Doc(nlp.vocab, w)) for w in (WORDS, retyped)
    )
    assert len(plain.skip_edges) == 1
    np.testing.assert_array_equal(other.edges, plain.edges)
    np.testing.assert_array_equal(other.unary, plain.unary)


def test_an_invisible_token_is_passed_over_and_the_doc_keeps_it():
    nlp = spacy_nsr.load("en_nsr")
    doc = nlp(text := "\ufeffMaria \u200b Okafor flew home.")
    assert doc.text == text
    assert [ent.text for ent in doc.ents] == ["Maria \u200b Okafor"]


def test_an_earlier_encoder_reads_words_as_they_are_typed():
    nlp = spacy.blank("xx")
    encoder = {"@architectures": "spacy_nsr.CharBiLSTM.v2"}
    layer = nlp.add_pipe("nsr_ner", config={"model": {"tok2vec": encoder}}).model.get_ref("tok2vec")
    docs = [Doc(nlp.vocab, [word]) for word in ("Griffin", "Gri\ufb03n")]
    layer.initialize(docs)
    assert not np.allclose(*layer.predict(docs))


def test_a_long_run_of_accents_is_left_alone():
    word = "a" + "\u0301\u0316" * 100_000
    assert normal_form(word) is word
