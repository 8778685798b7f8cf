"""Any documents, written in any form, are read back."""

import gzip
import json
import re

import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc, Span

from spacy_nsr.corpus import CorpusError, read_docs
from spacy_nsr.corpus.columns.rows import LITERAL
from spacy_nsr.corpus.writers import to_columns, to_json_line
from tests.corpus.forms import SEEDED, Form, plain, read

WORDS = ["Ana", "Brühl", "of", "1999", "3-4", "#", "#go", '"', ",", ";", "'s", "-", "_", "=", "€"]
WORDS += ["O", "I", "o", "e-mail", "U-Bahn", "word", "tag", "None", "a=b", '"hi"', "{", "\\"]
WIDE_WORDS = ["Łódź", "東京", "a\u2028b", "a\x85b", "1\xa0000", "🙂"]
SPACED_WORDS = ["Port Ellis", "12 500", "a, b"]
# However odd the rest, a corpus has some ordinary text to tell its columns by.
ORDINARY = (
    ["Ferries", "leave", "Port", "Ellis", "at", "dawn", "and", "noon"],
    [(2, 4, "LOC"), (5, 6, "TIME")],
)
NLP = spacy.blank("en")


@st.composite
def sentences(draw, words, labels, adjacent=True):
    tokens, entities = [], []
    piece = st.tuples(st.lists(words, min_size=1, max_size=3), st.sampled_from([None, *labels]))
    for span, label in draw(st.lists(piece, min_size=1, max_size=4)):
        if label and (adjacent or not entities or entities[-1][1:] != (len(tokens), label)):
            entities.append((len(tokens), len(tokens) + len(span), label))
        tokens += span
    return tokens, entities


@st.composite
def corpora_in_forms(draw):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    extras = draw(st.sets(st.sampled_from(["id", "start", "end", "pos", "chunk", "blank"])))
    form = Form(
        scheme=one_of("iob2", "iob1", "bioes", "bilou", "bmes", "bare"),
        joint=one_of("-", "_"),
        lower=one_of(False, False, True),
        separator=one_of("\t", " ", ",", ";", "   "),
        columns=tuple(draw(st.permutations(["token", "tag", *sorted(extras)]))),
        header=one_of(False, True),
        title=one_of(False, False, True),
        document_mark=one_of("-DOCSTART- -X- O", "-docstart-", "# newdoc", "# doc_id = d{}"),
        mark_after=one_of(False, True),
        comments=one_of(False, True),
        blank=one_of("", " ", "\t"),
        newline=one_of("\n", "\r\n", "\r"),
        encoding=one_of("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"),
    )
    if form.scheme == "bare" and form.columns[0] == "tag":
        form.header = True  # Nothing else tells plain types in the first column from tokens.
    words, labels = list(WORDS), ["PER", "work-of-art", "B"][: 2 if form.scheme == "bare" else 3]
    if form.encoding != "cp1252":
        words += WIDE_WORDS
    if " " not in form.separator:
        words, labels = words + SPACED_WORDS, [*labels, "Job Title"]
    sentence = sentences(st.sampled_from(words), labels, adjacent=form.scheme != "bare")
    documents = draw(st.lists(st.lists(sentence, min_size=1, max_size=2), min_size=1, max_size=3))
    documents[one_of(0, -1)].insert(one_of(0, 1), ORDINARY)
    documents.append([ORDINARY] * sum(map(len, documents)))
    return documents, form


@SEEDED
@given(corpora_in_forms(), st.booleans())
def test_column_files(tmp_path_factory, corpus, zipped):
    documents, form = corpus
    content = gzip.compress(form.write(documents)) if zipped else form.write(documents)
    # One or two letters do not tell a code page from its neighbours.
    options = {"encoding": "cp1252"} if form.encoding == "cp1252" else {}
    docs, _ = read(tmp_path_factory.getbasetemp() / "any-form", content, **options)
    assert plain(docs) == documents


def make_doc(document):
    words = [word for tokens, _ in document for word in tokens]
    starts = [i == 0 for tokens, _ in document for i in range(len(tokens))]
    doc = Doc(NLP.vocab, words=words, sent_starts=starts)
    doc.ents = [
        Span(doc, sent.start + start, sent.start + end, label)
        for sent, (_, entities) in zip(doc.sents, document, strict=True)
        for start, end, label in entities
    ]
    return doc


MARK_WORDS = ["DOCSTART", "-DOCSTART-", "# newdoc", "# a = b", '"O"', '""""', "\ufeffa", LITERAL]
ANY_WORD = st.sampled_from(WORDS + WIDE_WORDS + SPACED_WORDS + MARK_WORDS)
DOCUMENTS = st.lists(
    st.lists(sentences(ANY_WORD, ["PER", "Job Title", "NP"]), min_size=1, max_size=2),
    min_size=1,
    max_size=2,
)


@SEEDED
@given(DOCUMENTS)
def test_the_columns_that_we_write(tmp_path_factory, documents):
    content = b"".join(to_columns(make_doc(document)) for document in documents)
    docs, _ = read(tmp_path_factory.getbasetemp() / "written.conll", content)
    assert plain(docs) == documents


@SEEDED
@given(st.text(st.characters(codec="utf-8"), max_size=30), st.data())
def test_the_json_that_we_write(tmp_path_factory, text, data):
    doc = NLP(text)
    words = [token.i for token in doc if not token.is_space]
    if words:
        ends = sorted(data.draw(st.lists(st.sampled_from(words), min_size=2, max_size=2)))
        doc.ents = [Span(doc, ends[0], ends[1] + 1, "a b")]
    line = to_json_line(doc.text, {None: [(entity, 0.5) for entity in doc.ents]}, {"id": 1})
    assert len(line.decode().splitlines()) == 1
    assert json.loads(line)["text"] == text
    path = tmp_path_factory.getbasetemp() / "written.jsonl"
    path.write_bytes(line)
    [back] = read_docs(path, NLP, offsets="chars")
    assert back.to_json().get("ents", []) == doc.to_json().get("ents", [])


PIECES = ["a", "O", "B-X", "I-", "S", "_", "1", "#", '"', "=", "|", "token", "tag", "-DOCSTART-"]
PIECES += ["\t", "\t", " ", " ", ",", "\n", "\n", "\n", "\r", "é", "\0"]


@SEEDED
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["utf-8", "latin-1"]))
def test_any_text_is_read_or_refused_with_its_place(tmp_path_factory, pieces, encoding):
    path = tmp_path_factory.getbasetemp() / "noise"
    try:
        docs, _ = read(path, "".join(pieces).encode(encoding))
    except CorpusError as error:
        assert re.match(rf"{re.escape(str(path))}:\d+: ", str(error))
    else:
        assert docs and all(len(doc) for doc in docs)
