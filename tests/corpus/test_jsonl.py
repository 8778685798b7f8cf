"""JSON Lines as annotation tools export it."""

import gzip
import json
import warnings

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_nsr.corpus import lost_spans, place_of, read_docs
from tests.corpus.forms import marked

NLP = spacy.blank("en")
TEXT = "Ana Reis rows to Oslo"
READING = "[Ana Reis:PER] rows to Oslo"


def read(path, *records, **options):
    lines = [record if isinstance(record, str) else json.dumps(record) for record in records]
    path.write_text("\n".join(lines), encoding="utf-8")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        docs = list(read_docs(path, NLP, **options))
    return docs, [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    "fields",
    [
        {"spans": [{"start": 0, "end": 8, "label": "PER", "confidence": 0.5}]},
        {"spans": [{"start": 0, "end": 8, "token_start": 0, "label": "PER"}], "answer": "accept"},
        {"ents": [{"start": 0, "end": 8, "label": "PER"}]},
        {"label": [[0, 8, "PER"]], "Comments": []},
        {"labels": [[0, 8, "PER"]], "label": "sport"},
        {"entities": [{"start_offset": 0, "end_offset": 8, "label": "PER"}], "labels": ["sport"]},
        {"label": [{"start": 0, "end": 8, "text": "Ana Reis", "labels": ["PER"]}]},
        {"spans": [[0.0, "9", "PER"], [0, 8, "PER"]], "label": []},
    ],
)
def test_the_forms_of_spans(tmp_path, fields):
    docs, notices = read(tmp_path / "export.txt", {"text": TEXT, **fields})
    assert (marked(docs), notices) == ([READING], [])


def test_options_name_the_fields(tmp_path):
    record = {"body": TEXT, "mine": [[0, 8, "PER"]], "spans": [[17, 21, "LOC"]]}
    docs, _ = read(tmp_path / "in.jsonl", record, text_key="body", spans_key="mine")
    assert marked(docs) == [READING]


def test_spans_that_split_a_token_become_unknown_and_are_counted(tmp_path):
    record = {"text": TEXT, "spans": [[0, 6, "PER"], [17, 21, "LOC"]]}
    docs, [notice] = read(tmp_path / "in.jsonl", "", record, record)
    assert marked(docs) == ["?Ana ?Reis rows to [Oslo:LOC]"] * 2
    assert "in.jsonl:2: 2 entities lost to tokenisation" in notice
    assert lost_spans(docs[0]) == [(0, 6, "PER")]
    assert place_of(docs[1], 3).endswith("in.jsonl:3")


def test_no_spans_differ_from_no_annotation(tmp_path):
    records = [{"spans": []}, {}, {"answer": "accept"}, {"answer": "reject", "spans": []}]
    docs, notices = read(tmp_path / "in.jsonl", *({"text": "Hi", **more} for more in records))
    assert marked(docs) == ["Hi", "?Hi", "Hi"]
    assert "in.jsonl:2: 1 record with no field of entities" in notices[0]
    assert "in.jsonl:4: 1 record left out" in notices[1]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ('{"text": "a"', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('[{"text": "a"}]', "JSON array"),
        ({"body": "a"}, "no field 'text'.*--text-key"),
        ({"text": None}, "must be a string"),
        ({"text": "a \ud83d"}, "half of a UTF-16 pair"),
        ({"text": TEXT, "spans": "0 8 PER"}, "must be a list"),
        ({"text": TEXT, "spans": [[0, 8]]}, "not a span"),
        ({"text": TEXT, "spans": [[0.5, 8, "PER"]]}, "not a span"),
        ({"text": TEXT, "spans": [{"start": 0, "end": 8, "label": 2}]}, "not a span"),
        ({"text": TEXT, "spans": [[17, 22, "LOC"]]}, "leaves the text"),
        ({"text": TEXT, "spans": [[3, 4, "LOC"]]}, "covers no words"),
        ({"text": TEXT, "spans": [[0, 8, "PER"], [4, 8, "ORG"]]}, "overlap"),
        (
            {"text": "🙂 Bo a", "spans": [{"start": 3, "end": 5, "label": "X", "text": "Bo"}]},
            "but covers",
        ),
        ({"text": TEXT, "spans": [[0, 3, "PER"]], "label": [[0, 8, "PER"]]}, "--spans-key"),
        ({"text": TEXT, "spans": [[0, 3, "PER"]], "label": []}, "--spans-key"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_faults_name_their_line(tmp_path, record, cause):
    with pytest.raises(ValueError, match=rf"in\.jsonl:2: .*{cause}"):
        read(tmp_path / "in.jsonl", {"text": TEXT, "label": [[0, 8, "PER"]]}, record)


def test_a_folder_may_mix_formats(tmp_path):
    line = json.dumps({"text": TEXT, "spans": [[0, 8, "PER"]]})
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(line.encode("utf-16")))
    (tmp_path / "b.conll").write_text("Bo B-PER\n")
    DocBin(docs=list(read_docs(tmp_path, NLP))).to_disk(tmp_path / "c.bin")
    docs = list(read_docs(tmp_path, NLP))
    assert marked(docs) == [READING, "[Bo:PER]"] * 2
    assert all(doc.vocab is NLP.vocab for doc in docs)
    assert place_of(docs[3]).endswith("c.bin, document 2")


def test_a_damaged_spacy_file_is_refused(tmp_path):
    (tmp_path / "cut.spacy").write_bytes(DocBin(docs=[NLP(TEXT)]).to_bytes()[:-20])
    with pytest.raises(ValueError, match=r"cut\.spacy: .*damaged"):
        list(read_docs(tmp_path / "cut.spacy", NLP))
