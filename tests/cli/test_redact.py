"""`annotate --redact`: what is hidden must be gone from everything that the command writes."""

import json
import re
import warnings
import zlib
from pathlib import Path

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import DocBin, Span
from typer.testing import CliRunner

from spacy_nsr.cli import app
from spacy_nsr.pipeline.cover import Cover
from spacy_nsr.pipeline.tuning import Tuning
from tests.support import sample_docs

TEXT = "Zoë Okafor met Bo in Oslo.\nMail okafor@x.org or Bo's Boat."
SECRETS = re.compile("(?i)zoë|zoe\u0308|okafor(?!@x)|\\bBo\\b")


@Language.component("test_redact_indiscreet")
def indiscreet(doc):
    doc.user_data["copy"] = doc.user_data["._.", "copy", 0, 3] = doc.text
    if "warn" in doc.text:
        warnings.warn(f"Odd text {doc.text!r}", stacklevel=1)
    if "crash" in doc.text:
        raise ValueError(f"cannot cope with {doc.text}")
    if "once" in doc.text:
        doc.ents = [Span(doc, 0, 1, "PER")]
    return doc


@pytest.fixture(autouse=True)
def _ruler_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nlp = spacy.blank("xx")
    patterns = [("PER", "Zoë Okafor"), ("PER", "Bo"), ("PHONE", "5551234"), ("PER", "山田")]
    nlp.add_pipe("entity_ruler").add_patterns([{"label": a, "pattern": b} for a, b in patterns])
    nlp.add_pipe("test_redact_indiscreet")
    nlp.to_disk("ruler")


def redact(*arguments, model="ruler", status=0, **options):
    command = ["annotate", model, *arguments, "--redact"]
    result = CliRunner().invoke(app, command, catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def redacted(record):
    return json.loads(redact("-", "-", input=json.dumps(record)).stdout)


def test_the_spans_are_the_placeholders():
    record = redacted({"text": "Zoë Okafor  met Bo.", "spans": [[0, 3, "X"]]})
    assert record["text"] == "[PER]  met [PER]."
    assert [(s["start"], s["end"], s["label"]) for s in record["spans"]] == [
        (0, 5, "PER"),
        (11, 16, "PER"),
    ]


def test_a_hidden_name_is_hidden_where_the_pipeline_missed_it():
    text = "Will once said that WILL, not Willa, will write to Will@x.org"
    assert redacted({"text": text})["text"] == (
        "[PER] once said that [PER], not Willa, will write to [PER]"
    )


def test_a_text_with_nothing_to_hide_stays_as_it_is():
    for text in "", " ", "A  plain\r\ntext. ":
        assert redacted({"text": text}) == {"text": text, "spans": []}


def test_other_fields_lose_the_hidden_words_and_nothing_else():
    fields = {
        "id": (7, 7),
        "ok": ([True, None, 0.5, "Boat"], [True, None, 0.5, "Boat"]),
        "title": ("OKAFOR and Zoe\u0308 win", "[PER] and [PER] win"),
        "file": ("bo_zokafor2.txt", "[PER]_z[PER]2.txt"),
        "meta": ({"Bo": [["Zoë"]], "Okafor": 5551234}, {"[PER]": [["[PER]"]], "[PER]'": "[PHONE]"}),
        "note": ("山田さん", "[PER]さん"),
    }
    record = redacted({"text": f"{TEXT} 5551234 山田", **{k: v[0] for k, v in fields.items()}})
    assert {key: record[key] for key in fields} == {k: v[1] for k, v in fields.items()}


@pytest.mark.parametrize("output", ["out.jsonl", "out.conll", "out.spacy"])
@pytest.mark.parametrize("source", ["in.spacy", "in.jsonl", "in.csv", "Okafor.txt"])
def test_no_hidden_text_survives(source, output):
    doc = spacy.blank("xx")(TEXT)
    doc[2].lemma_ = doc.user_data["author"] = "Okafor"
    doc.user_data["raw"] = TEXT.encode("utf-8")
    doc.cats["Okafor"] = 1
    doc.spans["Okafor"] = [Span(doc, 0, 2, "X", kb_id="Okafor")]
    doc.spans["nsr_cover"] = []
    DocBin(docs=[doc], store_user_data=True).to_disk("in.spacy")
    tokens = [{"text": t.text, "start": t.idx, "end": t.idx + len(t), "id": t.i} for t in doc]
    Path("in.jsonl").write_text(json.dumps({"text": TEXT, "tokens": tokens, "html": TEXT}))
    Path("in.csv").write_text(f'text,by\n"{TEXT}",Bo\n', encoding="utf-8")
    Path("Okafor.txt").write_text(TEXT, encoding="utf-8")
    assert "with 3 hidden spans" in redact(source, output).stderr
    data = Path(output).read_bytes()
    written = (zlib.decompress(data) if output == "out.spacy" else data).decode(errors="replace")
    assert "[PER]" in written and "Oslo" in written
    assert not SECRETS.search(written)


@pytest.mark.parametrize("flags", [["--skip-bad"], []])
@pytest.mark.parametrize(
    "bad", ['{"text": ["Okafor"]}', '"Okafor"', '{"Okafor": 1}', '{"text": "Okafor crash"}']
)
def test_messages_give_the_place_and_no_text(bad, flags):
    content = f'{{"text": "Okafor warn"}}\n{bad}\n'
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        result = redact("-", "out.jsonl", *flags, input=content, status=0 if flags else 1)
    assert re.search("<stdin>:2: cannot .* withheld", result.stderr)
    assert "Okafor" not in result.output
    assert not flags or ("Odd text ..." in result.stderr and "Nothing was hidden" in result.stderr)


def test_the_cover_is_hidden_with_a_rulers_entities_of_its_label(trained_path):
    nlp = spacy.load(trained_path)
    nlp.get_pipe("nsr_ner").tuning = Tuning(covers=[Cover("NAME", ["PER"], 0.001)])
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "people"}])
    nlp.to_disk("tuned")
    gold = sample_docs("test", nlp)[0]
    doc = nlp(gold.text)
    covered = {span.text for span in doc.spans["nsr_cover"]}
    assert covered - {entity.text for entity in doc.ents if entity.label_ == "PER"}
    assert "people" in {entity.text for entity in doc.ents} - covered
    hidden = sorted([*covered, "people"], key=len, reverse=True)
    expected = re.sub(rf"\b({'|'.join(map(re.escape, hidden))})\b", "[NAME]", gold.text)
    for flags in [], ["--n-process", "2"]:
        output = redact("-", "-", *flags, model="tuned", input=gold.text).stdout
        assert json.loads(output)["text"] == expected


def test_the_cover_is_hidden_though_tokens_are_merged_after_it(trained_path):
    nlp = spacy.load(trained_path)
    # All labels, since a merged token is hidden whole where the cover has only a part of it.
    nlp.get_pipe("nsr_ner").tuning = Tuning(covers=[Cover("NAME", ["PER", "ORG", "LOC"], 0.01)])
    nlp.to_disk("plain")
    text = " ".join(doc.text for doc in sample_docs("test", nlp)[:4])
    n_tokens = len(nlp(text))
    nlp.add_pipe("merge_entities")
    nlp.to_disk("merging")
    assert len(nlp(text)) < n_tokens
    plain, merging = (redact("-", "-", model=m, input=text).stdout for m in ("plain", "merging"))
    assert "[NAME]" in plain and merging == plain
