"""Texts to annotate: each comes out whole, or the reader says which did not."""

import io
import os
import sys
import zipfile
from email.message import EmailMessage

import openpyxl
import pytest
import spacy
from spacy.tokens import Doc

from spacy_nsr.corpus import CorpusError, ReadOptions, read_docs
from spacy_nsr.corpus.files import find_files
from spacy_nsr.corpus.records import read_records
from spacy_nsr.corpus.writers import open_output, to_columns, to_docbin
from spacy_nsr.text.tokenizer import TOKENIZER

pytestmark = pytest.mark.filterwarnings("ignore::spacy_nsr.corpus.CorpusWarning")

NLP = spacy.blank("xx")


@pytest.fixture
def read(tmp_path):
    def read(name, content=None, errors=None, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        handler = [] if errors is None else [lambda error: errors.append(str(error))]
        files, settings = find_files(path), ReadOptions(**options)
        return list(read_records(name, files, NLP.vocab, settings, *handler))

    return read


def texts(records):
    return [record.to_doc(NLP).text for record in records]


def cells(record):
    return {name: value for name, value in record.fields.items() if name != "source"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Иван живёт в Москве. Мария работает в банке.", "cp1251"),
        ("Łucja mieszka w Łodzi. Paweł pracuje w Gdańsku.", "cp1250"),
        ("田中さんは東京に住んでいます。明日は雨です。", "shift_jis"),
        ("田中さんは東京に住んでいます。明日は雨です。", "iso2022_jp"),
        ("Renée a payé 5 € à Noël, déjà très tôt.", "cp1252"),
    ],
)
def test_older_encodings(read, text, encoding):
    with pytest.warns(match="not UTF-8"):
        assert texts(read("in.txt", text.encode(encoding))) == [text]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (
            "id,note,note,spans,,text,note_2\n1,a,b,3,c,Bo rows,d\n",
            {},
            {"id": "1", "note": "a", "note_3": "b", "spans_2": "3", "column 5": "c", "note_2": "d"},
        ),
        ("Text,text,\nBo rows,a b,\n", {}, {"text_2": "a b"}),
        (
            '{"body": "Bo rows", "spans": 3}',
            {"text_key": "body"},
            {"body": "Bo rows", "spans_2": 3},
        ),
    ],
)
def test_every_cell_is_kept_under_a_name_of_its_own(read, content, options, expected):
    [record] = read("in.csv", content, **options)
    assert (record.content, cells(record)) == ("Bo rows", expected)


@pytest.mark.parametrize(
    ("content", "key"),
    [
        ("id,body\n1,雨が止んだ。\n2,会議は三時です。\n", "body"),
        ("id,name,city\n1,Ana,Oslo\n\n2,Bo,Lund\n", "name"),
        ("body\n雨が止んだ。\n会議は三時です。\n", "body"),
        ("id,body,label\nS-1,Ana rows,good\nS-2,Bo swims,bad\n", "body"),
    ],
)
def test_a_table_is_never_taken_for_tokens(read, content, key):
    with pytest.raises(CorpusError, match="--text-key"):
        read("in.csv", content)
    assert len(read("in.csv", text_key=key)) == 2
    assert len(read("in.csv", content.replace(key, "text"))) == 2


@pytest.mark.parametrize("content", ["Ana\tPER\nReis\tPER\n\nrows\tO\n", "Ana\nReis\n\nrows\n"])
def test_sentences_of_tokens_are_no_table(read, content):
    assert texts(read("in.tsv", content)) == ["Ana Reis rows "]


@pytest.mark.parametrize("separator", "\t,")
def test_quotation_marks_do_not_swallow_rows(read, separator):
    rows = ["Ana rows", '"We will win', "Bo swims", 'It is 27"', "Cy runs"]
    content = "".join(f"{i or 'id'}{separator}{row}\n" for i, row in enumerate(["text", *rows]))
    with pytest.raises(CorpusError, match=r"in\.tsv:3: these 3 lines .*--no-quotes"):
        read("in.tsv", content)
    assert texts(read("in.tsv", quotes=False)) == rows
    assert len(read("in.tsv", quotes=True)) == 3


def test_a_late_quotation_and_a_real_quoted_cell(read):
    late = '"No", she said'
    assert texts(read("in.tsv", "id\ttext\n" + "1\ta b\n" * 300 + f"2\t{late}\n"))[-1] == late
    assert texts(read("in.csv", 'id,text\n1,"Dear Al\nThanks, Bo"\n')) == ["Dear Al\nThanks, Bo"]


def workbook(*sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def edited(data, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def test_every_text_of_a_workbook(read):
    data = workbook([["text"], ["Ask Bo_x000D_"], ["=> Bo rows"]], [["text"], ["=A1"]])
    data = edited(data, b"<f>A1</f>", b"<f>A1</f><v>7</v>")
    with pytest.warns(match="1 formula with no stored result"):
        assert texts(read("in.xlsx", data)) == ["Ask Bo\r", "=> Bo rows", "7"]
    with pytest.raises(CorpusError, match=r"in\.xlsx\[Sheet1\].*--text-key"):
        read("in.xlsx", workbook([["text"], ["Bo rows"]], [["body"], ["Al rows"]]))


def test_a_column_of_a_workbook_needs_no_heading(read):
    [record] = read("in.xlsx", workbook([["text"], ["Bo rows", "kept"]]))
    assert cells(record) == {"column 2": "kept"}


def test_the_far_columns_of_a_workbook(read):
    data = workbook([["text"], ["Bo rows"]])
    assert texts(read("in.xlsx", edited(data, b"</row>", b'<c r="XFD1"/></row>'))) == ["Bo rows"]
    with pytest.raises(CorpusError, match="over 1,000 columns"):
        read("in.xlsx", edited(data, b"</row>", b'<c r="XFD1"><v>1</v></c></row>'))


@pytest.mark.parametrize(
    ("head", "line", "options"),
    [("", '{"text": "%s"}', {}), ("n,text\n", "1,%s", {}), ("", "%s", {"input_format": "lines"})],
)
@pytest.mark.parametrize("bad", [b"a\xffb", b"a\0b", b"=" * 1_001])
def test_a_bad_line_spoils_no_other(read, head, line, options, bad):
    good, errors = (line % "Renée rows" + "\n").encode() * 20, []
    content = head.encode() + good + line.encode() % bad + b"\n" + good
    assert texts(read("in.csv", content, errors, **options)) == ["Renée rows"] * 40
    assert len(errors) == 1 and f"in.csv:{21 + bool(head)}: " in errors[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, and any bytes in a name")
def test_a_dangling_link_and_a_name_in_latin_1(read, tmp_path):
    (tmp_path / "a.txt").symlink_to("absent")
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).write_text("Bo rows")
    [record] = read(".", errors=(errors := []))
    assert "a.txt: No such file" in errors[0] and record.place.endswith(r"caf\xe9.txt")
    assert to_docbin(record.to_doc(NLP), record.fields)


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize(("kind", "body"), [("plain", "Hej Søren"), ("html", "Hej <b>Søren</b>")])
def test_mail(read, kind, body, encoding):
    mail = EmailMessage()
    mail["From"], mail["Cc"], mail["Subject"] = "Zoë <z@example.org>", "b@example.org", "Café"
    mail.set_content(body, kind, charset="latin-1", cte=encoding)
    mail.add_attachment(b"%PDF-", "application", "pdf")
    expected = "From: Zoë <z@example.org>\nSubject: Café\n\nHej Søren"
    with pytest.warns(match="1 attachment left out"):
        [record] = read("message", mail.as_bytes().replace(b"\n", b"\r\n"))
    assert (record.content.strip(), cells(record)) == (expected, {"cc": "b@example.org"})
    box = (b"From z@example.org Mon Jan  1 2024\n" + mail.as_bytes() + b"\n") * 2
    assert [text.strip() for text in texts(read("inbox", box))] == [expected] * 2


def test_a_line_that_starts_with_from_does_not_part_a_mail(read):
    mail = "Subject: Keys\n\nFrom now on\nNote: ask Bo\n"
    assert texts(read("in.eml", mail)) == [mail]


def test_a_web_page(read):
    page = (
        "<!doctype html><title>Tab</title><style>p {}</style><h1>News</h1><p>Ask <b>Mar</b>tin\n"
        "O&#39;Hara<br>or<script>go()</script><!-- Al --><table><td>Ren&eacute;e<td>Bo</table>"
    )
    assert texts(read("page", page)) == ["News\nAsk Martin O'Hara\nor\nRenée\nBo"]
    assert texts(read("page", input_format="text")) == [page]


def test_a_word_file(read, tmp_path):
    def part(*paragraphs):
        runs = ("".join(f"<r><t>{run}</t></r>" for run in runs) for runs in paragraphs)
        namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        return f'<document xmlns="{namespace}">{"".join(f"<p>{r}</p>" for r in runs)}</document>'

    with zipfile.ZipFile(tmp_path / "in.docx", "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("word/footnotes.xml", part(["See Bo."]))
        archive.writestr("word/document.xml", part(["Minutes"], ["Ask Mar", "tin."]))
    assert texts(read("in.docx")) == ["Minutes\nAsk Martin.\nSee Bo."]


def test_a_tsv_file_runs_nothing_in_a_spreadsheet_and_reads_back(tmp_path):
    calls = ['=HYPERLINK("x")', "@SUM(1)", "+cmd|x", '"=A1"', "'=A1"]
    words = [*calls, "=", "-5", "@ana", "'s"]
    with open_output(tmp_path / "out.tsv", "columns", force=False) as write:
        write(to_columns(Doc(NLP.vocab, words)))
    written = [line.split("\t")[0] for line in (tmp_path / "out.tsv").read_text().splitlines()]
    assert {*(f"'{call}" for call in calls), *words[-4:]} <= set(written)
    [doc] = read_docs(tmp_path / "out.tsv", NLP)
    assert [token.text for token in doc] == words


def test_a_long_run_of_marks_is_refused_only_where_it_would_stall_the_tokenizer(tmp_path):
    path, text = tmp_path / "in.txt", "(" * 2_000 + "Ines"
    path.write_text(text)
    with pytest.raises(CorpusError, match="would stall the tokenizer"):
        list(read_records("in", [path], NLP, ReadOptions()))
    ours = spacy.blank("xx", config={"nlp": {"tokenizer": {"@tokenizers": TOKENIZER}}})
    [record] = read_records("in", [path], ours, ReadOptions())
    assert record.to_doc(ours)[-1].text == "Ines"
