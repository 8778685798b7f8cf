"""`annotate --redact`: what is hidden must be gone from everything that the command writes."""

import json
import logging
import re
import sys
import warnings
import zipfile
import zlib
from pathlib import Path

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import DocBin, Span
from typer.testing import CliRunner

from spacy_nsr.cli import app
from spacy_nsr.pipeline.cover import Cover
from spacy_nsr.pipeline.hints import Hint, NameList
from spacy_nsr.pipeline.learnt import Tuning
from tests.support import sample_docs

TEXT = "Zoë Okafor met Bo in Oslo.\nMail okafor@x.org or Bo's Boat."
SECRETS = re.compile("(?i)zoë|okafor|\\bBo\\b|ashcombe|4471")


@Language.component("test_redact_indiscreet")
def indiscreet(doc):
    doc.user_data["copy"] = doc.user_data["._.", "copy", 0, 3] = doc.text
    if "warn" in doc.text:
        warnings.warn(f"Odd text {doc.text}", stacklevel=1)
        logging.getLogger("spacy_nsr.plugin").error(doc.text)
        print(doc.text)
        print(doc.text, file=sys.stderr)
    if "crash" in doc.text:
        raise ValueError(f"cannot cope with {doc.text}")
    return doc


@pytest.fixture(autouse=True)
def _ruler_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nlp = spacy.blank("xx")
    patterns = [("PER", "Zoë Okafor"), ("PER", "Bo"), ("Name, full", "Cy")]
    nlp.add_pipe("entity_ruler").add_patterns([{"label": a, "pattern": b} for a, b in patterns])
    nlp.add_pipe("test_redact_indiscreet")
    nlp.to_disk("ruler")


def redact(*arguments, model="ruler", status=0, **options):
    command = ["annotate", model, *arguments, "--redact"]
    result = CliRunner().invoke(app, command, catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def redacted(record, *flags):
    return json.loads(redact("-", "-", *flags, input=json.dumps(record)).stdout)


def test_the_spans_are_the_placeholders():
    record = redacted({"text": "Zoë Okafor  met Bo.", "spans": [[0, 3, "X"]]})
    assert record["text"] == "[PER]  met [PER]."
    assert [(s["start"], s["end"], s["label"]) for s in record["spans"]] == [
        (0, 5, "PER"),
        (11, 16, "PER"),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "in.eml",
            "From: =?utf-8?q?Zo=C3=AB_Okafor?= <z@x.org>\nCc: Ashcombe <a@x.org>\nSubject: Oslo\n"
            "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n"
            "\nAsk Zo=C3=AB Oka=\nfor now.\n",
        ),
        ("in.html", '<p>Oslo</p><p title="Ashcombe">Ask <b>Zo&euml;</b> Oka&#102;or now.</p>'),
    ],
)
def test_names_are_hidden_in_encoded_mail_and_pages(name, content):
    Path(name).write_text(content)
    result = redact(name, "-")
    assert "Ask [PER] now." in result.stdout and "Oslo" in result.stdout
    assert not re.search("(?i)zo|oka|ashc", result.output)


def test_a_text_with_nothing_to_hide_stays_as_it_is():
    for text in "", " ", "A  plain\r\ntext. ":
        assert redacted({"text": text}) == {"text": text, "spans": []}


def test_other_fields_are_left_out_unless_they_are_named():
    record = {"id": "T-1042", "by": {"Bo": [4471]}, "Ashcombe": 1, "text": "Hi"}
    result = redact("-", "-", input=json.dumps(record))
    assert json.loads(result.stdout) == {"text": "Hi", "spans": []}
    assert "left out the other fields of 1 record. See --keep-fields" in result.stderr
    assert redacted(record, "--keep-fields", "id,by") == {
        "id": "T-1042",
        "by": {"Bo": [4471]},
        "text": "Hi",
        "spans": [],
    }
    result = redact("-", "-", "--keep-fields", "ID", input=json.dumps(record))
    assert "no record has what --keep-fields calls ID" in result.stderr


def test_labels_choose_what_is_hidden():
    record = {"text": "Bo has a@x.org and 212-555-0147"}
    assert redacted(record, "--labels", "PER,PHONE")["text"] == "[PER] has a@x.org and [PHONE]"
    assert redacted({"text": "Cy, Bo"}, "--labels", "Name, full,ID")["text"] == "[Name, full], Bo"


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [("blank:en", [], "would hide no names"), ("ruler", ["--labels", "PERSON"], "'PERSON'")],
)
def test_a_job_that_would_leave_the_names_is_refused_before_it_writes(model, flags, message):
    result = redact("-", "-", *flags, model=model, input=TEXT, status=1)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize("output", ["out.jsonl", "out.conll", "out.spacy"])
@pytest.mark.parametrize("source", ["in.spacy", "in.jsonl", "in.csv", "in.conll", "letters"])
def test_no_hidden_text_survives(source, output):
    doc = spacy.blank("xx")(TEXT)
    doc[2].lemma_ = doc.user_data["author"] = "Ashcombe"
    doc.user_data["raw"] = TEXT.encode("utf-8")
    doc.cats["Okafor"] = 1
    doc.spans["Okafor"] = [Span(doc, 0, 2, "X", kb_id="Okafor")]
    doc.spans["nsr_cover"] = []
    DocBin(docs=[doc], store_user_data=True).to_disk("in.spacy")
    tokens = [{"text": t.text, "start": t.idx, "end": t.idx + len(t), "id": t.i} for t in doc]
    Path("in.jsonl").write_text(json.dumps({"text": TEXT, "tokens": tokens, "Ashcombe": 4471}))
    Path("in.csv").write_text(f'text,by\n"{TEXT}",Ashcombe\n', encoding="utf-8")
    rows = (f"{token.text}\tAshcombe\tO\n" for token in doc if not token.is_space)
    Path("in.conll").write_text("".join(rows), encoding="utf-8")
    Path("letters").mkdir()
    Path("letters/Ashcombe.txt").write_text(TEXT, encoding="utf-8")
    messages = redact(source, output).stderr
    assert "with 4 hidden spans" in messages and not SECRETS.search(messages)
    data = Path(output).read_bytes()
    written = (zlib.decompress(data) if output == "out.spacy" else data).decode(errors="replace")
    assert "[PER]" in written and "Oslo" in written
    assert not SECRETS.search(written)


@pytest.mark.parametrize("flags", [["--skip-bad"], ["--skip-bad", "-n", "2"], []])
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
    assert flags != ["--skip-bad"] or "the pipeline printed or warned" in result.stderr


def test_messages_call_the_files_of_a_folder_by_number():
    files = {
        "a Ashcombe.jsonl": '{"text": "Hi"}\n{"text": "crash"}\n{"Ashcombe": 1}',
        "b Ashcombe's: 1.pdf": "%PDF-1.7",
        "c Ashcombe.csv": "id,Ashcombe\n1,Ana Reis rows far\n2,Bo swims to Oslo\n",
        "Ashcombe: 'x/README.md": "",
    }
    for name, content in files.items():
        Path("in", name).parent.mkdir(exist_ok=True)
        Path("in", name).write_text(content)
    with zipfile.ZipFile("in/d Ashcombe.zip", "w") as archive:
        archive.writestr("Ashcombe.jsonl", '{"text": "Hi"}\n{"Ashcombe": 1}')
        archive.writestr("Re: Ashcombe.pdf", "%PDF-1.7")
    messages = redact("in", "out.jsonl", "--skip-bad").stderr
    assert "Skipped: in, file 4, a file in it:2: cannot be read" in messages
    assert not SECRETS.search(messages)
    for place in "1:2: cannot annotate", "1:3: cannot be read", "2:1: cannot be read":
        assert f"Skipped: in, file {place}" in messages
    assert re.search("file 3:1: .* It names .*--text-key", messages)


def set_tuning(nlp, tuning):
    pipe = nlp.get_pipe("nsr_ner")
    pipe.learnt = pipe.learnt.with_tuning(tuning)


def test_the_cover_is_hidden_with_a_rulers_entities_of_its_label(trained_path):
    nlp = spacy.load(trained_path)
    set_tuning(nlp, Tuning(covers=[Cover("NAME", ["PER"], 0.001)]))
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "people"}])
    nlp.to_disk("tuned")
    gold = sample_docs("test", nlp)[0]
    doc = nlp(gold.text)
    covered = {span.text for span in doc.spans["nsr_cover"]}
    assert covered - {entity.text for entity in doc.ents if entity.label_ == "PER"}
    assert "people" in {entity.text for entity in doc.ents} - covered
    hidden = {word for name in (*covered, "people") for word in re.findall(r"\w\w+", name)}
    for flags in ["--labels", "NAME"], ["--labels", "PER", "--n-process", "2"]:
        text = json.loads(redact("-", "-", *flags, model="tuned", input=gold.text).stdout)["text"]
        assert set(re.findall(r"\[\w+\]", text)) == {"[NAME]"}
        assert set(re.findall(r"\w\w+", text)) ^ set(re.findall(r"\w\w+", gold.text)) == {
            *hidden,
            "NAME",
        }


@pytest.mark.parametrize("change", ["least", "min_confidence", "name list", "cover"])
def test_tuning_never_hides_less(trained_path, change):
    nlp = spacy.load(trained_path)
    text = sample_docs("test", nlp)[0].text
    people = [[word.text for word in e] for e in nlp(text).ents if e.label_ == "PER"]
    tuning = {
        "least": Tuning(least_confidences={"PER": 1.0}),
        "name list": Tuning(hints=[Hint(NameList(people, False), ["LOC"], 1000.0)]),
        "cover": Tuning(covers=[Cover("ORG", ["ORG"], 0.9)]),
    }
    set_tuning(nlp, tuning.get(change, Tuning()))
    nlp.to_disk("tuned")
    if change == "min_confidence":
        config = nlp.config.copy()
        config["components"]["nsr_ner"]["min_confidence"] = 1.0
        config.to_disk("tuned/config.cfg")
    left = [entity for entity in spacy.load("tuned")(text).ents if entity.label_ == "PER"]
    assert change == "cover" or len(left) < len(people)
    untuned, tuned = (
        redact("-", "-", "--labels", "PER", model=str(model), input=text).stdout
        for model in (trained_path, "tuned")
    )
    assert "[PER]" in untuned and tuned == untuned


def test_the_cover_is_hidden_though_tokens_are_merged_after_it(trained_path):
    nlp = spacy.load(trained_path)
    # All labels, since a merged token is hidden whole where the cover has only a part of it.
    set_tuning(nlp, Tuning(covers=[Cover("NAME", ["PER", "ORG", "LOC"], 0.01)]))
    nlp.to_disk("plain")
    text = " ".join(doc.text for doc in sample_docs("test", nlp)[:4])
    n_tokens = len(nlp(text))
    nlp.add_pipe("merge_entities")
    nlp.to_disk("merging")
    assert len(nlp(text)) < n_tokens
    plain, merging = (redact("-", "-", model=m, input=text).stdout for m in ("plain", "merging"))
    assert "[NAME]" in plain and merging == plain
