"""`tune`, as a command and as a function, on data that disagrees with the model."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.tokens import DocBin, Span
from typer.testing import CliRunner

import spacy_nsr
from spacy_nsr.cli import app
from spacy_nsr.corpus.examples import unlabelled_copy
from spacy_nsr.evaluation import evaluate
from spacy_nsr.pretrained import locate
from tests.support import ROOT, SAMPLE, sample_docs, sample_examples, spans


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def nlp(trained_path):
    return spacy.load(trained_path)


def is_firm(name):
    return name[0] in "BDK"


def relabel(docs, rename):
    for doc in docs:
        doc.ents = [Span(doc, e.start, e.end, rename(e)) for e in doc.ents]
    return docs


@pytest.fixture
def dev(nlp):
    """Some of what the model takes for places are firms here, and only a list can tell which."""
    docs = [doc for split in ("dev", "test") for doc in sample_docs(split, nlp)]
    relabel(docs, lambda e: "ORG" if e.label_ == "LOC" and is_firm(e.text) else e.label_)
    DocBin(docs=docs).to_disk("dev.spacy")
    return docs


@pytest.fixture
def firms(dev):
    names = sorted({e.text for doc in dev for e in doc.ents if e.label_ == "ORG"})
    Path("firms.txt").write_text("\n".join(names))
    return names


def tune(model, *arguments, data="dev.spacy", status=0):
    command = ["tune", str(model), str(data), "--output", "tuned", *arguments]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def labelled(nlp, gold):
    return list(nlp.pipe(unlabelled_copy(doc, nlp.vocab) for doc in gold))


def test_alone_it_recalibrates_and_changes_nothing_else(trained_path, nlp, dev):
    saved = contents(trained_path)
    dev[0] = spacy.tokens.Doc.from_docs([dev[0], nlp.make_doc("Privatword")])
    DocBin(docs=dev).to_disk("dev.spacy")
    output = tune(trained_path).stdout
    tuned = spacy.load("tuned")
    before, after = (evaluate(model, dev).reliability.calibration_error for model in (nlp, tuned))
    assert after < before / 2
    assert [line.split()[-1] for line in output.splitlines()[2:4]] == [
        f"{before:.3f}",
        f"{after:.3f}",
    ]
    assert list(map(spans, labelled(tuned, dev))) == list(map(spans, labelled(nlp, dev)))
    assert contents(trained_path) == saved
    assert not any(b"Privatword" in data for data in contents("tuned").values())


def test_the_function_leaves_no_word_of_a_file_in_the_pipeline(nlp):
    Path("dev.conll").write_text((SAMPLE / "dev.conll").read_text() + "\nPrivatword O\n")
    with pytest.warns(UserWarning, match="gets no weight"):
        spacy_nsr.tune(nlp, "dev.conll", recall={"PER": 0.7}, names={"ORG": ["Privatword Ltd"]})
    nlp.to_disk("tuned")
    assert not any(b"Privatword" in data for data in contents("tuned").values())
    assert nlp("Privatword").text == "Privatword"


@pytest.mark.parametrize("spell", [str, str.upper])
def test_a_good_list_gets_a_weight_and_a_useless_one_a_notice(nlp, dev, firms, spell):
    before = evaluate(nlp, dev).overall.f1
    lists = [("ORG", ["the", "said"]), ("ORG", map(spell, firms)), ("PER", ["Zzyzx"])]
    with pytest.warns(UserWarning, match="gets no weight") as notices:
        common, good, absent = spacy_nsr.tune(nlp, dev, names=lists).hints
    assert (common.weight, absent.weight, absent.matches, len(notices)) == (0, 0, 0, 2)
    assert good.gain == pytest.approx(evaluate(nlp, dev).overall.f1 - before) and good.gain > 0.03


def test_an_upstream_components_spans_serve_as_a_list_does(trained_path, nlp, dev, firms):
    ruler = nlp.add_pipe("span_ruler", first=True)
    ruler.add_patterns([{"label": "ORG", "pattern": name} for name in firms])
    listed = spacy.load(trained_path)
    spacy_nsr.tune(listed, "dev.spacy", names={"ORG": "firms.txt"})
    assert spacy_nsr.tune(nlp, dev, spans=["ruler"]).hints[0].weight
    assert list(map(spans, labelled(nlp, dev))) == list(map(spans, labelled(listed, dev)))


@pytest.mark.parametrize("flags", [[], ["--raw-text"]])
def test_the_cover_is_as_the_command_says(trained_path, nlp, dev, flags):
    output = tune(trained_path, "--recall", "ORG=0.9", *flags).stdout
    tuned = spacy.load("tuned")
    docs = list(tuned.pipe(doc.text for doc in dev)) if flags else labelled(tuned, dev)
    covered = [
        any(s.start_char <= e.start_char and e.end_char <= s.end_char for s in d.spans["nsr_cover"])
        for d, gold in zip(docs, dev, strict=True)
        for e in gold.ents
        if e.label_ == "ORG"
    ]
    share = sum(len(s) for d in docs for s in d.spans["nsr_cover"]) / sum(map(len, docs))
    assert evaluate(nlp, dev).per_type["ORG"].recall < 0.9 < np.mean(covered) and share < 0.5
    assert f"covers {np.mean(covered):.2%}, with {share:.1%} of the tokens" in output
    assert "90% of the time" in output


def test_a_promised_precision_drops_that_labels_least_sure_entities(nlp):
    gold = sample_docs("train", nlp)
    docs = labelled(nlp, gold)
    low = np.quantile([e._.nsr_confidence for d in docs for e in d.ents if e.label_ == "PER"], 0.2)
    for doc, found in zip(gold, docs, strict=True):
        doc.ents = [
            Span(doc, e.start, e.end, e.label_)
            for e in found.ents
            if e.label_ != "PER" or e._.nsr_confidence >= low
        ]
    before = evaluate(nlp, gold).per_type
    [report] = spacy_nsr.tune(nlp, gold, precision={"PER": 0.9}, held_out=True).precisions
    after = evaluate(nlp, gold).per_type
    assert before["PER"].precision < 0.9 < after["PER"].precision == report.measured
    assert report.kept == after["PER"].predicted / before["PER"].predicted
    assert after["ORG"] == before["ORG"]


def test_a_map_joins_the_models_labels_to_the_datas(trained_path, nlp, dev):
    names = {"PER": "HUMAN", "LOC": "THING", "ORG": "THING"}
    DocBin(docs=relabel(dev, lambda e: names[e.label_])).to_disk("dev.spacy")
    assert "--map PERSON=PER" in tune(trained_path, status=1).stderr
    result = tune(trained_path, "--map", "LOC=THING,ORG=THING", "--recall", "THING=0.9")
    assert "both sides have count: THING. The others are HUMAN, PER" in result.stderr
    docs = labelled(spacy.load("tuned"), dev)
    assert {e.label_ for doc in docs for e in doc.ents} == {"PER", "LOC", "ORG"}
    assert {span.label_ for doc in docs for span in doc.spans["nsr_cover"]} == {"THING"}
    # PER did not count as wrong.
    assert np.mean([e._.nsr_confidence for doc in docs for e in doc.ents]) > 0.95


def test_a_refusal_leaves_the_pipeline_as_it_was(nlp, dev, firms):
    spacy_nsr.tune(nlp, dev, recall={"PER": 0.8})
    before = nlp.get_pipe("nsr_ner").to_bytes(exclude=["vocab"])
    with pytest.raises(ValueError, match=r"recall of 0\.999 for PER: .* too small"):
        spacy_nsr.tune(nlp, dev, names={"ORG": firms}, recall={"PER": 0.999})
    assert nlp.get_pipe("nsr_ner").to_bytes(exclude=["vocab"]) == before
    with pytest.warns(UserWarning, match="earlier name lists and promises are replaced"):
        spacy_nsr.tune(nlp, dev)
    assert not nlp("Bo").spans


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--recall", "PER"], "no pair"),
        (["--recall", "PER=99%"], "as in PER=0.99"),
        (["--recall", "PER=1"], "below 1"),
        (["--precision", "PER=nan"], "below 1"),
        (["--recall", "PER=0.9", "--recall", "PER=0.8"], "twice"),
        (["--precision", "Per=0.9"], "do not share 'Per'"),
        (["--names", "ORG=absent.txt"], "absent.txt: No such file"),
        (["--spans", "ruler"], "No component before 'nsr_ner'"),
        (["--output", "."], "overlaps the input"),
    ],
)
def test_bad_arguments_write_nothing(trained_path, flags, message):
    Path("dev.conll").write_text("Bo B-PER\nof O\nAcme B-ORG\n")
    assert message in tune(trained_path, *flags, data="dev.conll", status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["dev.conll"]


def test_unannotated_text_is_neither_right_nor_wrong(nlp, trained_path):
    examples = sample_examples("dev", nlp)
    raw = [nlp.make_doc(doc.text) for doc in sample_docs("test", nlp)] + [nlp.make_doc("")]
    for nothing in [], raw:
        with pytest.raises(ValueError, match="the data has no entities"):
            spacy_nsr.tune(nlp, nothing)
    other = spacy.load(trained_path)
    spacy_nsr.tune(nlp, examples)
    spacy_nsr.tune(other, [*raw, *examples])
    ours, theirs = (model.get_pipe("nsr_ner").learnt.calibration for model in (nlp, other))
    assert ours == pytest.approx(theirs)


def test_no_folder_is_lost(trained_path, dev):
    assert "has no nsr_ner" in tune("blank:en", status=1).stderr
    tune(trained_path)
    saved = contents("tuned")
    assert "--force" in tune(trained_path, status=1).stderr
    assert "overlaps" in tune("tuned", "--force", status=1).stderr
    assert "too small" in tune(trained_path, "--force", "--recall", "PER=0.999", status=1).stderr
    assert contents("tuned") == saved
    tune(trained_path, "--force", "--recall", "PER=0.8")
    assert "nsr_cover" in spacy.load("tuned")("Bo").spans
    Path("tuned/notes.txt").write_text("mine")
    assert "holds 'notes.txt'" in tune(trained_path, "--force", status=1).stderr
    Path("tuned/meta.json").unlink()
    assert "is no saved pipeline" in tune(trained_path, "--force", status=1).stderr
    assert Path("tuned/notes.txt").read_text() == "mine"


def test_a_component_named_by_a_path_is_refused(nlp, dev):
    nlp.add_pipe("sentencizer", name=str(Path("victim").resolve()))
    nlp.to_disk("model")
    Path("victim.json").write_text(Path("victim.json").read_text() + " ")
    before = contents(".")
    assert "cannot be saved" in tune("model", status=1).stderr
    assert contents(".") == before


@pytest.mark.parametrize("n_train, n_new", [(None, 0), (25, 0), (40, 40)])
def test_training_data_is_refused(nlp, dev, n_train, n_new):
    docs = sample_docs("train", nlp)[:n_train] + dev[:n_new]
    with pytest.raises(ValueError, match="seems to have been trained on"):
        spacy_nsr.tune(nlp, docs)


def test_documents_that_are_annotated_in_part_are_left_out(nlp, trained_path, dev):
    partial = [doc.copy() for doc in dev[:30]]
    for doc in partial:
        doc.set_ents(doc.ents[:2], default="missing")
    with pytest.raises(ValueError, match="30 documents annotated only in part"):
        spacy_nsr.tune(nlp, partial, precision={"PER": 0.6})
    with pytest.warns(UserWarning, match="They are left out"):
        mixed = spacy_nsr.tune(nlp, partial + dev[30:], recall={"PER": 0.7})
    assert mixed == spacy_nsr.tune(spacy.load(trained_path), dev[30:], recall={"PER": 0.7})


def test_a_promise_must_hold_on_plain_strings_too(trained_path, nlp, dev):
    spacy_nsr.tune(spacy.load(trained_path), dev, precision={"PER": 0.85})
    # This tokenizer breaks some names that the file's tokens keep whole.
    nlp.tokenizer.infix_finditer = re.compile("(?<=^[B-D]..)").finditer
    assert evaluate(nlp, dev, raw_text=True).per_type["PER"].precision < 0.85
    with pytest.raises(ValueError, match="wrong too often"):
        spacy_nsr.tune(nlp, dev, precision={"PER": 0.85})


def test_a_label_may_hold_a_comma(trained_path, dev):
    DocBin(docs=relabel(dev, lambda e: e.label_.replace("PER", "Name, full"))).to_disk("dev.spacy")
    result = tune(trained_path, "--map", "PER=Name, full", "--recall", "Name, full=0.8,ORG=0.7")
    assert "80% of the Name, full entities" in result.stdout


def test_the_ready_made_model_is_tuned_as_a_copy():
    shipped = contents(locate("en_nsr"))
    flags = ["--map", "PERSON=PER,GPE=LOC", "--recall", "PER=0.7"]
    tune("en_nsr", *flags, data=SAMPLE / "train.conll")
    doc = spacy.load("tuned")("Maria Okafor joined Siemens in Lagos on Monday.")
    assert [(s.text, s.label_) for s in doc.spans["nsr_cover"]] == [("Maria Okafor", "PER")]
    assert {"PERSON", "DATE"} <= {entity.label_ for entity in doc.ents}
    inside = ["--output", str(Path(locate("en_nsr"), "tuned"))]
    assert "overlaps" in tune("en_nsr", *inside, data=SAMPLE / "dev.conll", status=1).stderr
    assert contents(locate("en_nsr")) == shipped


def test_format_1_can_be_tuned():
    model = ROOT / "tests/saved/format-1"
    tune(model, "--recall", "PER=0.8", data=SAMPLE / "dev.conll")
    old, new = spacy.load(model), spacy.load("tuned")
    gold = sample_docs("test", old)
    assert list(map(spans, labelled(new, gold))) == list(map(spans, labelled(old, gold)))
    assert any(doc.spans["nsr_cover"] for doc in labelled(new, gold))


def test_a_tuned_pipeline_survives_packaging(trained_path, dev, firms):
    tune(trained_path, "--recall", "PER=0.8", "--names", "ORG=firms.txt")
    Path("firms.txt").unlink()
    Path("packages").mkdir()
    spacy.cli.package(Path("tuned"), Path("packages"), name="job", create_sdist=False, silent=True)
    text = " ".join(doc.text for doc in dev[:9])
    show = (
        "[[(s.start, s.end, s.label_) for s in group] for group in (d.ents, d.spans['nsr_cover'])]"
    )
    code = f"import en_job, json, sys; d = en_job.load()(sys.argv[1]); print(json.dumps({show}))"
    [folder] = Path("packages").iterdir()
    shutil.copy(folder / "meta.json", folder / "en_job")  # as installing it does
    output = subprocess.check_output([sys.executable, "-c", code, text], cwd=folder)
    doc = spacy.load("tuned")(text)
    cover = [(span.start, span.end, span.label_) for span in doc.spans["nsr_cover"]]
    assert output.decode().strip() == json.dumps([spans(doc), cover])
    assert spans(doc) != spans(spacy.load(trained_path)(text))
