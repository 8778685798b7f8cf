"""The rules of each tool's export."""

import datetime
import gzip
import json
import sys
import tracemalloc
import warnings
import zipfile

import openpyxl
import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

from spacy_nsr import read_conll
from spacy_nsr.corpus import REJECTED_KEY, CorpusError, lost_spans, read_docs, source
from tests.corpus import exports
from tests.corpus.forms import marked

NLP = spacy.blank("en")
TEXT = "Ana Reis rows to Oslo"
ANA = "[Ana Reis:PER] rows to Oslo"
BOTH = "[Ana Reis:PER] rows to [Oslo:LOC]"
UNKNOWN = "?Ana ?Reis ?rows ?to ?Oslo"


@pytest.fixture
def read(tmp_path):
    """Read files by their names, or a path. Gives the marked Docs, and the notices as a string."""

    def read(files, nlp=NLP, **options):
        path = files
        if isinstance(files, dict):
            for name, content in files.items():
                (tmp_path / name).write_bytes(content.encode())
            path = tmp_path / name if len(files) == 1 else tmp_path
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            docs = list(read_docs(path, nlp, **options))
        return marked(docs), "\n".join(str(warning.message) for warning in caught)

    return read


def lines(*records):
    return exports.json_lines(records)


def annotation(*spans, to_name="body", **more):
    values = exports.regions(TEXT, spans)
    return {"result": [{"type": "labels", "to_name": to_name, "value": v} for v in values], **more}


def results(*pairs):
    return {"result": [{"type": kind, "to_name": "body", "value": value} for kind, value in pairs]}


def tasks(*annotation_lists, data=None):
    data = data or {"by": "Al", "body": TEXT}
    guess = [annotation((9, 13, "X"))]
    return exports.json_file(
        [{"data": data, "annotations": a, "predictions": guess} for a in annotation_lists]
    )


def answer(verdict, *span, text=TEXT):
    spans = [dict(zip(["start", "end", "label"], span, strict=True))]
    return {"text": text, "spans": spans, "_is_binary": True, "answer": verdict}


def webanno(layers, *rows):
    return {"in.tsv": "\n".join(["#FORMAT=WebAnno TSV 3.3", layers, "", "", "#Text=x", *rows])}


PER, LOC = (0, 8, "PER"), (17, 21, "LOC")
REGION = {"start": 0, "end": 8, "labels": ["PER"]}
PRESIDIO_SPAN = {"entity_type": "PER", "start_position": 0, "end_position": 8}
REGION_AS_SPAN = {"start": 0, "end": 8, "label": "PER"}
ON_A_PAGE = {"start": "/p[1]", "text": "Ana Reis", "hypertextlabels": ["PER"]}
ON_A_PAGE["globalOffsets"] = {"start": 5, "end": 14}
NAMED = "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value"
TWO_LAYERS = webanno("#T_SP=custom.A|x\n#T_SP=custom.B|y", "1-1\t0-2\tBo\tPER\tCREW")
NESTED = "a 0 0 Port N * - - - - (ORG* -\na 0 1 Ellis N * - - - - (LOC)) -\n"
EMOJI = {"text": "🙂🙂🙂 an ox is", "label": [[7, 9, "X"]]}

# The files, the flags, the reading, and part of the notices.
READINGS = {
    "label studio, text by to_name": (
        tasks([annotation()], [annotation(PER)]),
        {},
        [TEXT, ANA],
        "",
    ),
    "label studio, cancelled or not begun": (
        tasks([annotation(PER), annotation(LOC, was_cancelled=True)], []),
        {},
        [ANA, UNKNOWN],
        "record 2: 1 task with no annotation",
    ),
    "label studio, two opinions": (
        tasks(
            [annotation(LOC), annotation(PER)], [annotation(PER, ground_truth=True), annotation()]
        ),
        {},
        [ANA, ANA],
        "record 1: 1 task annotated more than once",
    ),
    "label studio, a region with no label": (
        tasks([results(("labels", {"start": 0, "end": 8, "labels": []}))]),
        {},
        ["?Ana ?Reis rows to Oslo"],
        "",
    ),
    "label studio, a choice on an entity": (
        tasks([results(("labels", REGION), ("choices", {"start": 0, "end": 8, "choices": ["a"]}))]),
        {},
        [ANA],
        "",
    ),
    "label studio, spans of a taxonomy": (
        tasks([results(("taxonomy", {"start": 0, "end": 8, "taxonomy": [["PER"]]}))]),
        {},
        [ANA],
        "",
    ),
    "json-min": (
        exports.json_file(
            [
                {"body": TEXT, "by": "Al", "annotation_id": 1, "ner": exports.regions(TEXT, [PER])},
                {"body": TEXT, "annotation_id": 2},
                {"body": TEXT},
            ]
        ),
        {},
        [ANA, TEXT, UNKNOWN],
        "1 task with no annotation",
    ),
    "doccano, unopened": (
        lines({"text": TEXT, "label": [PER]}, {"text": TEXT, "label": []}),
        {},
        [ANA, TEXT],
        "Export only approved documents",
    ),
    "label studio, the latest is not the last": (
        tasks([annotation(PER, updated_at="2024-03-02"), annotation(LOC, updated_at="2024-03-01")]),
        {},
        [ANA],
        "the latest is taken",
    ),
    "label studio, a web page": (
        tasks(
            [results(("hypertextlabels", ON_A_PAGE))],
            data={"body": "<h1>R&amp;D<br></h1> <p>Ana\n <b>Reis</b> rows</p>"},
        ),
        {},
        ["R&D \n [Ana Reis:PER] rows"],
        "",
    ),
    "json-min, imported spans and two annotations": (
        exports.json_file(
            [
                {"id": 1, "text": TEXT, "annotation_id": day, "updated_at": f"2024-03-0{day}"}
                | {"spans": [LOC], "ner": exports.regions(TEXT, spans)}
                for day, spans in [(2, [PER]), (1, [LOC])]
            ]
        ),
        {},
        [ANA],
        "1 further annotation",
    ),
    "doccano, a file for each member": (
        {
            f"{member}.jsonl": json.dumps({"id": 7, "text": TEXT, "label": spans})
            for member, spans in {"al": [], "bo": [PER], "cy": [LOC, PER]}.items()
        },
        {},
        [BOTH],
        "2 further annotations joined",
    ),
    "prodigy, a pass for each label": (
        lines(*({"text": TEXT, "_input_hash": 5, "spans": [span]} for span in (PER, LOC))),
        {},
        [BOTH],
        "1 further annotation joined",
    ),
    "presidio": (
        lines(
            {
                "full_text": TEXT,
                "spans": [PRESIDIO_SPAN],
            },
            {"full_text": TEXT, "spans": []},
        ),
        {},
        [ANA, TEXT],
        "",
    ),
    "ai4privacy": (lines({"source_text": TEXT, "privacy_mask": [REGION_AS_SPAN]}), {}, [ANA], ""),
    "gliner": (
        lines(*({"tokenized_text": TEXT.split(), "ner": ner} for ner in ([], [[0, 1, "PER"]]))),
        {},
        [TEXT, ANA],
        "",
    ),
    "tags on whitespace": (
        lines({"tokens": ["\n", "Bo", "is"], "tags": ["B-PER", "I-PER", "O"]}),
        {},
        ["\n [Bo:PER] is"],
        "",
    ),
    "brat, a byte order mark that counts": (
        {"a.txt": f"\ufeff{TEXT}", "a.ann": "T1\tPER 1 9\tAna Reis"},
        {},
        [ANA],
        "",
    ),
    "webanno, no width and no escapes": (
        webanno(NAMED, "1-1\t0-11\tC:\\temp\\new\t*\tPATH", "1-1.1\t3-3\t\t*\tX"),
        {},
        ["[C:\\temp\\new:PATH]"],
        "",
    ),
    "an array of records": (exports.json_file([{"text": TEXT, "spans": [PER]}]), {}, [ANA], ""),
    "indented records in a row": (
        {"in.txt": json.dumps({"text": TEXT, "spans": [PER]}, indent=2) * 2},
        {},
        [ANA, ANA],
        "",
    ),
    "a pair a line": (lines(*[[TEXT, {"entities": [PER]}]] * 2), {}, [ANA, ANA], ""),
    "utf-16 units, unasked": (lines(EMOJI), {}, ["🙂 🙂 🙂 an [ox:X] is"], "--offsets utf16"),
    "utf-16 units": (lines(EMOJI), {"offsets": "utf16"}, ["🙂 🙂 🙂 [an:X] ox is"], ""),
    "decomposed after labelling": (
        lines({"text": "Zoe\u0308 met Rene\u0301", "label": [[0, 3, "A"], [8, 12, "B"]]}),
        {},
        ["[Zoe\u0308:A] met [Rene\u0301:B]"],
        "fit only if the two count as one",
    ),
    "decomposed before labelling": (
        lines({"text": "Zoe\u0308 a b", "label": [[5, 6, "A"]]}),
        {},
        ["Zoe\u0308 [a:A] b"],
        "",
    ),
    "overlaps": (
        lines({"text": TEXT, "spans": [[4, 13, "A"], [9, 16, "B"], [0, 13, "C"], [14, 21, "D"]]}),
        {"overlaps": "longest"},
        ["[Ana Reis rows:C] [to Oslo:D]"],
        "2 spans dropped",
    ),
    "equal overlaps": (
        lines({"text": "aa bb cc", "spans": [[3, 8, "B"], [0, 5, "A"], [0, 5, "0"]]}),
        {"overlaps": "longest"},
        ["[aa bb:A] cc"],
        "2 spans dropped",
    ),
    "prodigy, binary after manual": (
        lines(
            {"text": "Hi", "spans": [], "answer": "accept"},
            answer("reject", 0, 3, "ORG"),
            answer("reject", 0, 2, "PER", text="No one"),
            {"text": "Bye", "spans": [], "answer": "accept"},
            answer("accept", *LOC),
            answer("accept", *PER),
        ),
        {},
        ["Hi", "[Ana Reis:PER] ?rows ?to [Oslo:LOC]", "?No ?one", "Bye"],
        "",
    ),
    "prodigy, merged": (
        lines(
            {
                "text": TEXT,
                "spans": [
                    {"start": 0, "end": 13, "label": "ORG", "answer": "reject"},
                    {"start": 0, "end": 8, "label": "PER", "answer": "accept"},
                    {"start": 4, "end": 16, "label": "X", "answer": "ignore"},
                ],
            }
        ),
        {},
        ["[Ana Reis:PER] ?rows ?to Oslo"],
        "",
    ),
    "class numbers": (
        lines({"tokens": ["Bo", "is", "in"], "pos_tags": [1, 1, 1], "ner_tags": [0, 1, -100]}),
        {"tag_names": "B-PER, O"},
        ["[Bo:PER] is ?in"],
        "",
    ),
    "tags beside a text, bare, late": (
        lines(*[{"text": "a", "tokens": ["a"], "ner": [tag]} for tag in ["O"] * 30 + ["PER"]]),
        {},
        ["a"] * 30 + ["[a:PER]"],
        "",
    ),
    "an empty token": (lines({"tokens": ["", "a"], "tags": ["O", "O"]}), {}, ["a"], "empty tokens"),
    "sentence rows, spaced and titled": (
        {"in.csv": 'My data\n\nID; Sentence; Tags\n1; "Bo ; is"; 1 0 0\n;;\n'},
        {"tag_names": "O,B-PER"},
        ["[Bo:PER] ; is"],
        "in.csv:3: skipped the lines above",
    ),
    "sentence rows, no-break spaces": (
        {"in.csv": "text,tags\nBo\xa0is,B-PER O\n1\xa0000 m,B-N O\n"},
        {},
        ["[Bo:PER] is", "[1\xa0000:N] m"],
        "",
    ),
    "brat, pieces": (
        {
            "a.txt": "Ana\nReis and Bo or Al Ek",
            "a.ann": "T1\tPER 0 3;4 8\tAna Reis\nT2\tPER 13 15;22 24\tBo Ek\nE1\tMeet:T1\n",
            "b.txt": "Never opened",
        },
        {},
        ["[Ana \n Reis:PER] and ?Bo or Al ?Ek"],
        "a.ann:2: 1 entity in separate pieces",
    ),
    "brat, line ends changed later": (
        {"a.txt": "a\r\nb\r\nBo", "a.ann": "T1\tPER 4 6\tBo\r\n"},
        {},
        ["a \r\n b \r\n [Bo:PER]"],
        "count CR LF as one",
    ),
    "pubtator, a space after the title": (
        {"in.txt": "1|t|Hi \n1|a|Bo\n1\t4\t6\tBo\tPER\n2|t|Hi \n2|a|Bo \n2\t3\t5\tBo\tPER\t- \n"},
        {},
        ["Hi   [Bo:PER]", "Hi [Bo:PER]"],
        "",
    ),
    "webanno, stacked and unlabelled": (
        webanno(
            NAMED,
            "1-1\t0-4\tPort\t*[1]\tORG[1]",
            "1-2\t5-10\tEllis\t*[1]|Q1[2]\tORG[1]|LOC[2]",
            "1-3\t11-13\tis\t*\t*",
        ),
        {"overlaps": "longest"},
        ["[Port Ellis:ORG] ?is"],
        "1 span with no label",
    ),
    "webanno, part of a token": (
        webanno(NAMED, "1-1\t0-5\t🙂Bos\t_\t_", "1-1.1\t2-4\tBo\t*\tPER"),
        {},
        ["?🙂Bos"],
        "1 entity lost to tokenisation, the first being 'Bo'",
    ),
    "webanno, nothing annotated": (webanno("", "1-1\t0-2\tHi\t"), {}, ["Hi"], "--empty unknown"),
    "webanno, a chosen layer": (TWO_LAYERS, {"tag_column": "B"}, ["[Bo:CREW]"], ""),
    "ontonotes, nested": ({"in": NESTED}, {"overlaps": "longest"}, ["[Port Ellis:ORG]"], "dropped"),
}


@pytest.mark.parametrize(("files", "flags", "expected", "notice"), READINGS.values(), ids=READINGS)
def test_readings(read, files, flags, expected, notice):
    docs, notices = read(files, **flags)
    assert docs == expected
    assert notice in notices if notice else not notices


FAULTS = {
    "overlap": (lines({"text": TEXT, "spans": [PER, [0, 3, "PER"]]}), ":1: .*--overlaps longest"),
    "nested brackets": ({"in": NESTED}, "in:1: .*--overlaps longest"),
    "open bracket": ({"in": NESTED.replace("))", ")")}, "in:1: this entity is not closed"),
    "past the end": (lines({"text": "🙂 Bo", "label": [[3, 5, "X"]]}), "give --offsets utf16"),
    "another text": (
        {"a.txt": "🙂 Bo Al", "a.ann": "\nT1\tPER 3 5\tBo"},
        r"a\.ann:2: .*says 'Bo' but covers 'o '.*--offsets utf16",
    ),
    "no text file": ({"a.ann": "T1\tPER 0 2\tBo"}, r"needs .*a\.txt"),
    "no spaces": (lines({"text": "我在苇渡镇。", "label": [[2, 5, "地点"]]}), ":1: .*--lang"),
    "class numbers": (lines({"tokens": ["a"], "ner_tags": [0]}), "--tag-names"),
    "parts of speech": (lines({"tokens": ["a"], "tags": ["DT"]}), "none is O"),
    "few tags": (lines({"tokens": ["a", "b"], "tags": ["O"]}), ":1: .*2 tokens but 1 tag"),
    "few tags in a cell": ({"in.csv": "text,tags\na b,O O\nc d,O\n"}, ":3: .*2 tokens but 1 tag"),
    "a list in a cell": (
        {"in.csv": "text,tags\na b,\"['B-X', 'O']\"\n"},
        ":2: .*holds a list.*as JSON",
    ),
    "two layers": (TWO_LAYERS, r"\['A.x', 'B.y'\].*--tag-column"),
    "spans in another text": (
        tasks([annotation(PER)], data={"text": "Hi there all", "body": TEXT}),
        "record 1: .*--text-key",
    ),
    "past the last token": (lines({"tokenized_text": ["a"], "ner": [[0, 1, "X"]]}), "its 1 token"),
    "offsets into another page": (
        tasks([results(("hypertextlabels", ON_A_PAGE))], data={"body": f"<p>{TEXT}</p>"}),
        "record 1: the span 'Ana Reis' covers",
    ),
    "rasa": ({"nlu.yml": "- fly to [Oslo](city)\n"}, ":1: this is Rasa's markup.*JSON"),
    "muc": ({"in": '<ENAMEX TYPE="PERSON">Ana</ENAMEX> rows\n'}, ":1: .*ENAMEX.*JSON"),
    "slashes": ({"in": "Ana/B-PER rows/O\n"}, ":1: .*WORD/TAG.*JSON"),
    "a cut array": ({"in.json": '[\n{"text": "a"},\n{"text"'}, r"in\.json:3: .*not valid JSON"),
    "a deep array": ({"in.json": "[" * 300 + "]" * 300}, "over 200 levels"),
    "a row of another article": ({"in": "1|t|Bo\n2\t0\t2\tBo\tPER\n"}, "line 2, .*no row of this"),
}


@pytest.mark.parametrize(("files", "message"), FAULTS.values(), ids=FAULTS)
def test_faults(read, files, message):
    with pytest.raises(CorpusError, match=message):
        read(files)


def with_empty(form, labelled, empty):
    documents = [[(["Bo", "is"], [(0, 1, "PER")])]] * labelled + [[(["It", "is"], [])]] * empty
    return getattr(exports, form)(documents)


@pytest.mark.parametrize("form", ["brat", "ner_annotator", "doccano_utf16", "webanno"])
def test_many_documents_that_may_be_unannotated_need_a_choice(read, form):
    files = with_empty(form, 7, 3)
    with pytest.raises(CorpusError, match=r"of 10 documents, 3 .*--empty outside.*--empty unknown"):
        read(files)
    assert read(files, empty="outside")[0] == ["[Bo:PER] is"] * 7 + ["It is"] * 3
    assert read(files, empty="unknown")[0] == ["[Bo:PER] is"] * 7 + ["?It ?is"] * 3


@pytest.mark.parametrize(
    ("form", "labelled", "empty"), [("brat", 8, 2), ("brat", 1, 8), ("label_studio", 1, 9)]
)
def test_other_empty_documents_have_no_entities(read, form, labelled, empty):
    assert read(with_empty(form, labelled, empty))[0][labelled:] == ["It is"] * empty


def test_rejections_are_kept_unless_an_acceptance_or_a_full_pass_overrules_them(tmp_path):
    asked = [answer("reject", 9, 13, "ORG"), answer("reject", *PER), answer("accept", *PER)]
    asked += [answer("accept", 0, 2, "PER", text="Bo"), answer("ignore", 0, 2, "PER", text="Al")]
    asked += [answer("reject", 0, 2, "PER", text="Cy") | {"_input_hash": 1}]
    asked += [{"text": "Cy", "_input_hash": 1, "answer": "accept"}]
    (tmp_path / "in.jsonl").write_text(lines(*asked)["in.jsonl"])
    with pytest.warns():
        docs = list(read_docs(tmp_path, NLP))
    assert marked(docs) == ["[Ana Reis:PER] ?rows ?to ?Oslo", "[Bo:PER]", "Cy"]
    groups = [{k: [(s.text, s.label_) for s in v] for k, v in d.spans.items()} for d in docs]
    assert groups == [{REJECTED_KEY: [("rows", "ORG")]}, {REJECTED_KEY: []}, {}]


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("form", ["brat", "doccano_utf16"])
def test_an_archive_is_read_as_a_folder(read, tmp_path, form):
    files = {f"a/{name}": content for name, content in with_empty(form, 2, 0).items()}
    path = zipped(tmp_path / "export.zip", files | {"__MACOSX/a/x": "\0"})
    assert read(path) == (["[Bo:PER] is"] * 2, "")


@pytest.mark.parametrize("options", [{}, {"tag_column": "value"}])
def test_a_whole_inception_project(read, tmp_path, options):
    def tsv(layer, word, label):
        return webanno(layer, f"1-1\t0-2\t{word}\t{label}")["in.tsv"]

    files = {
        "exportedproject.json": "{}",
        "source/a.txt": "Bo",
        "annotation/a.txt/INITIAL_CAS.tsv": tsv("", "Bo", ""),
        "annotation/a.txt/al.tsv": tsv(NAMED, "Bo", "*\tPER"),
        "annotation/a.txt/cy.tsv": tsv("", "Bo", ""),
        "annotation/b.txt/al.tsv": tsv("#T_SP=webanno.custom.Mood|value", "Oh", "glad"),
        "annotation/c.txt/al.tsv": tsv(NAMED, "Ek", "*\tPER"),
        "curation/c.txt/CURATION_USER.tsv": tsv(NAMED, "Ek", "*\tLOC"),
    }
    docs, notices = read(zipped(tmp_path / "project.zip", files), **options)
    assert docs == ["[Bo:PER]", "Oh", "[Ek:LOC]"] and "3 such files" in notices


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ({"tokens": ["(", "Bo", ")"], "trailing_whitespace": [False, False, True]}, "(Bo) "),
        ({"tokens": ["东", "京", "。"]}, "东京。"),
        ({"tokens": ["I", "B", "在"]}, "IB在"),
        ({"tokens": ["ฉัน", "ไป", "Port", "Ellis", "แล้ว"]}, "ฉันไปPort Ellisแล้ว"),
        ({"tokens": ["in", "東京", "today"]}, "in 東京 today "),
    ],
)
def test_the_spaces_between_tokens(tmp_path, record, text):
    labelled = record | {"labels": ["O"] * len(record["tokens"])}
    (tmp_path / "in.json").write_text(json.dumps(labelled))
    assert [doc.text for doc in read_docs(tmp_path, NLP)] == [text]


def test_chinese_is_read_with_its_tokenizer(read):
    files = lines({"text": "在苇渡。", "label": [[1, 3, "地点"]]})
    assert read(files, spacy.blank("zh")) == (["在 [苇 渡:地点] 。"], "")


def test_lost_spans_travel_with_the_doc(tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": "Bos row ", "spans": [[0, 2, "PER"]]}))
    with pytest.warns(match="lost to tokenisation"):
        [doc] = read_docs(tmp_path / "in.jsonl", NLP)
    assert lost_spans(Doc.from_docs([doc, doc.copy()])) == [(0, 2, "PER"), (8, 10, "PER")]


def test_a_span_group_stands_in_for_missing_entities(read, tmp_path):
    path, doc = tmp_path / "in.spacy", NLP(TEXT)
    doc.spans.update(mine=[Span(doc, 0, 2, "PER")], empty=[])
    DocBin(docs=[doc, NLP("Hi")]).to_disk(path)
    docs, notices = read(path)
    assert docs == [ANA, "Hi"] and "span group 'mine'" in notices

    doc.spans["other"] = [Span(doc, 4, 5, "LOC")]
    DocBin(docs=[doc]).to_disk(path)
    assert read(path, spans_key="mine") == ([ANA], "")
    with pytest.raises(CorpusError, match="--spans-key"):
        read(path)

    doc.ents = [Span(doc, 0, 2, "PER")]
    DocBin(docs=[doc]).to_disk(path)
    assert read(path) == ([ANA], "")


@pytest.mark.parametrize("kind", ["List", "Sequence", "strings"])
def test_parquet(read, tmp_path, monkeypatch, kind):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    tags = ["B-PER", "O"] if kind == "strings" else [1, 0]
    table = arrow.table({"tokens": [["Bo", "rows"]] * 300, "ner_tags": [tags] * 300})
    if kind != "strings":
        feature = {"_type": kind, "feature": {"_type": "ClassLabel", "names": ["O", "B-PER"]}}
        info = {"info": {"features": {"id": {"_type": "Value"}, "ner_tags": feature}}}
        table = table.replace_schema_metadata({"huggingface": json.dumps(info)})
    parquet.write_table(table, path := tmp_path / "data")
    assert read(path) == (["[Bo:PER] rows"] * 300, "")

    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(CorpusError, match="data: the Parquet file is damaged"):
        read(path)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(CorpusError, match="pip install pyarrow"):
        read(path)


def test_a_workbook(read, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "in.xlsx"
    book.active.append(["Notes on the labels"])
    first, second = book.create_sheet("first"), book.create_sheet("second")
    day = datetime.datetime(1971, 3, 4)
    for row in [("Word", "Tag"), (1871.0, "B-DATE"), ('"', "O"), (), (0.1, "O"), (day, "O")]:
        first.append(row)
    second["B2"], second["C2"] = "Port Ellis", "B-LOC"
    book.save(path)
    docs, notices = read(path)
    assert docs == ['[1871:DATE] " | 0.1 1971-03-04', "[Port Ellis:LOC]"]
    assert "in.xlsx[Sheet]: skipped" in notices
    with pytest.warns():
        assert marked(read_conll(path)) == docs

    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(CorpusError, match=r"in\.xlsx:1: .* is damaged"):
        read(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_only_what_is_read_whole_has_a_limit(read, tmp_path, monkeypatch, pack):
    monkeypatch.setattr(source, "MAX_WHOLE", 1_000)
    records = [{"text": TEXT, "spans": [PER]}] * 50
    assert read(lines(*records))[0] == [ANA] * 50
    (tmp_path / "in.json").write_bytes(pack(json.dumps(records).encode()))
    with pytest.raises(CorpusError, match="is read whole"):
        read(tmp_path / "in.json")


@pytest.mark.filterwarnings("ignore::spacy_nsr.corpus.CorpusWarning")
@pytest.mark.parametrize("form", ["pubtator", "ontonotes", "hugging_face", "sentence_rows"])
def test_forms_with_lines_are_streamed(tmp_path, form):
    def peak(size):
        [content] = getattr(exports, form)([[(["Bo", "a" * 900], [(0, 1, "PER")])]] * size).values()
        (tmp_path / "in").write_text(content)
        tracemalloc.start()
        assert sum(1 for _ in read_docs(tmp_path / "in", NLP)) == size
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(300) * 1.3 > peak(1_200)
