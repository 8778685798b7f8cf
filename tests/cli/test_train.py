import json
import shutil
from pathlib import Path

import catalogue
import numpy as np
import pytest
import spacy
from spacy import util
from spacy.cli.init_config import init_config
from spacy.language import DEFAULT_CONFIG_PRETRAIN_PATH
from spacy.training import Example
from typer.testing import CliRunner

from spacy_nsr import pretrained, read_conll
from spacy_nsr.cli import app
from spacy_nsr.config import load_config
from spacy_nsr.corpus.examples import make_examples
from spacy_nsr.training.output import RunFolder
from tests.support import FORMAT_1, SAMPLE, TINY
from tests.training.tiny import LISTENER, SCHEDULE, TOK2VEC, weights


def flags(settings):
    return [f"--{key}={json.dumps(value)}" for key, value in settings.items()]


QUICK = flags(SCHEDULE | {"training.max_steps": 2})
MODEL = flags(util.dict_to_dot({"components": {"nsr_ner": TINY}}))
SMALL = ["--lang=xx", *MODEL]  # English's tokenizer is slow to make.


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    articles = (SAMPLE / "train.conll").read_text().split("-DOCSTART-")
    (tmp_path / "train.conll").write_text("-DOCSTART-".join(articles[:13]))

    def run(*arguments, status=0):
        command = ["train", "train.conll", "--output", "out", *QUICK, *map(str, arguments)]
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def base(tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("sentencizer", config={"punct_chars": ["."]})
    nlp.add_pipe("ner", config={"model": {"tok2vec": TOK2VEC}})
    nlp.add_pipe("entity_ruler")
    gold = {"entities": [(0, 5, "DATE"), (6, 10, "GPE")]}
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("Today Oslo"), gold)])
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": "xyz"}])
    nlp.to_disk(tmp_path / "base")
    return nlp


@pytest.fixture
def vectors(tmp_path):
    nlp = spacy.blank("xx")
    nlp.vocab.set_vector("the", np.ones(4, dtype="f"))
    nlp.to_disk(tmp_path / "vectors")
    return "vectors"


def test_from_a_config_whose_saved_copy_describes_the_run(train, vectors):
    output = train("--dev", "train.conll", "--lang", "xx", "--vectors", vectors, *SMALL)
    assert "Saved the pipeline to out" in output
    nlp = spacy.load("out/model-best")
    assert nlp.lang == "xx"
    assert nlp.vocab.has_vector("the")
    assert nlp.get_pipe("nsr_ner").labels == ("LOC", "ORG", "PER")
    config = nlp.config.interpolate()
    assert not any(config["paths"].values())
    assert config["training"]["max_steps"] == 2
    assert config["components"]["nsr_ner"]["model"]["unary_width"] == TINY["model"]["unary_width"]


def test_resume_and_force(train):
    assert "holding out 1 of 12 documents" in train(*SMALL)
    assert "--resume" in train(*SMALL, status=1)
    assert "Resuming at step 0" in train(*SMALL, "--resume")
    assert "width is not the same" in train("--resume", status=1)
    assert "Resuming" not in train(*SMALL, "--force")
    assert "its own base" in train("--base", "out/model-best", "--force", status=1)


def test_on_a_base_it_takes_the_place_of_ner(train, base, vectors):
    output = train("--base", "base", "--vectors", vectors, *SMALL)
    assert "Disabled the base's 'ner'" in output
    assert "DATE, GPE" in output
    nlp = spacy.load("out/model-best")
    assert nlp.pipe_names == ["sentencizer", "nsr_ner", "entity_ruler"]
    assert nlp.disabled == ["ner"]
    assert nlp.vocab.has_vector("the")
    assert nlp.meta["name"] != base.meta["name"]
    assert weights(nlp, base.pipe_names) == weights(spacy.load("base"))
    assert "Resuming" in train("--base", "base", "--vectors", vectors, *SMALL, "--resume")


def test_a_base_that_has_the_component_trains_on(train, trained_path):
    output = train("--base", trained_path, "--components.nsr_ner.min_confidence", "0.25")
    assert "Before training" in output
    nlp = spacy.load("out/model-best")
    assert nlp.pipe_names == ["nsr_ner"]
    assert nlp.get_pipe("nsr_ner").min_confidence == 0.25
    vectors = spacy.blank("en")
    vectors.vocab.set_vector("the", np.ones(4, dtype="f"))
    vectors.to_disk("vectors")
    assert "no effect" in train("--base", trained_path, "--vectors", "vectors", "--force", status=1)


def test_a_teacher_labels_raw_text_in_its_own_language(train, tmp_path):
    teacher = spacy.blank("nl")
    teacher.add_pipe("entity_ruler").add_patterns([{"label": "THE", "pattern": "the"}])
    teacher.to_disk("teacher")
    taught = "--teacher", "teacher", "--labels", "THE", *MODEL
    assert "agrees with the teacher" in train(*taught)
    nlp = spacy.load("out/model-best")
    assert (nlp.lang, nlp.get_pipe("nsr_ner").labels) == ("nl", ("THE",))
    assert [source["name"] for source in nlp.meta["sources"]] == ["nl_pipeline 0.0.0"]
    assert "12 of 12 texts already" in train(*taught, "--resume")
    assert "its own teacher" in train("--teacher", "out/model-best", "--force", status=1)


def rename_label(old, new):
    path = Path("train.conll")
    path.write_text(path.read_text().replace(f"-{old}\n", f"-{new}\n"))


def test_a_start_brings_its_tokenizer_and_its_model(train):
    rename_label("PER", "HUMAN")
    assert "does not name: PER" in train("--start-from", FORMAT_1)
    nlp, start = spacy.load("out/model-best"), spacy.load(FORMAT_1)
    assert nlp.get_pipe("nsr_ner").labels == ("HUMAN", "LOC", "ORG")
    assert nlp.get_pipe_config("nsr_ner")["model"] == start.get_pipe_config("nsr_ner")["model"]
    assert len(nlp.make_doc("can't, (really)")) == len(start.make_doc("can't, (really)")) == 2
    assert "Resuming" in train("--start-from", FORMAT_1, "--resume")
    train("--start-from", FORMAT_1, "--lang", "xx", "--force")
    assert spacy.load("out/model-best").lang == "xx"


def test_a_start_inside_a_base_keeps_labels_of_both(train, base):
    rename_label("PER", "HUMAN")
    output = train("--base", "base", "--start-from", FORMAT_1, "--keep", "PER,DATE")
    assert "as 'ner', for DATE" in output and "as 'nsr_kept', for PER" in output
    nlp = spacy.load("out/model-best")
    assert nlp.pipe_names == ["sentencizer", "ner", "nsr_kept", "nsr_ner", "entity_ruler"]
    assert nlp.get_pipe("nsr_ner").labels == ("HUMAN", "LOC", "ORG")
    assert nlp.get_pipe("nsr_ner").keep == ["DATE", "PER"]


def test_the_labels_of_a_bases_ner_are_kept(train, base):
    ner = base.get_pipe("ner")
    gold = Example.from_dict(base.make_doc("on Monday ."), {"entities": [(3, 9, "DATE")]})
    optimizer = base.resume_training()
    for _ in range(30):
        ner.update([gold], sgd=optimizer)
    base.to_disk("base")
    train("--base", "base", "--keep", "DATE", *SMALL)
    nlp = spacy.load("out/model-best")
    assert weights(nlp, ["ner"]) == weights(base, ["ner"])
    nlp.get_pipe("nsr_ner").min_confidence = 1.0  # After two steps it would claim any word.
    assert [(ent.text, ent.label_) for ent in nlp("on Monday .").ents] == [("Monday", "DATE")]
    assert "Choose from DATE, GPE" in train("--base", "base", "--keep", "X", "--force", status=1)


def test_every_option_takes_a_shipped_pipeline(train, tmp_path, monkeypatch):
    shutil.copytree(FORMAT_1, tmp_path / "en_nsr")
    (tmp_path / "work").mkdir()
    shutil.move("train.conll", "work")
    monkeypatch.chdir("work")
    monkeypatch.setattr(pretrained, "__file__", str(tmp_path / "__init__.py"))
    rename_label("PER", "HUMAN")
    for arguments, kept in [
        (["--base", "en_nsr"], None),
        (["--base", "en_nsr", "--keep", "all"], ["PER"]),
        (["--start-from", "en_nsr", "--teacher", "en_nsr", "--map", "PER=HUMAN"], None),
    ]:
        train(*arguments, "--force")
        pipe = spacy.load("out/model-best").get_pipe("nsr_ner")
        assert (pipe.labels, pipe.keep) == (("HUMAN", "LOC", "ORG"), kept)
    assert "Use --start-from to get" in train("--vectors", "en_nsr", "--force", *MODEL, status=1)


def test_a_config_for_spacys_own_ner_is_trained_and_resumed(train, tmp_path):
    config = init_config(lang="en", pipeline=["ner"], optimize="efficiency")
    config["components"]["tok2vec"]["model"] = TOK2VEC
    config["components"]["ner"]["model"]["tok2vec"] = LISTENER
    config["training"]["batcher"]["size"] = 100
    config["training"]["optimizer"] = load_config("nsr")["training"]["optimizer"]
    config.to_disk("ner.cfg", interpolate=False)
    arguments = ["--config", "ner.cfg", "--dev", "train.conll", "--training.eval_frequency=30"]
    assert "Training tok2vec and ner" in train(*arguments, "--training.max_steps=60")
    nlp = spacy.load("out/model-best")
    best = max(point["dev_f"] for point in json.loads(Path("out/curve.json").read_text()))
    scores = nlp.evaluate(make_examples(nlp, read_conll("train.conll", nlp.vocab)))
    assert scores["ents_f"] == pytest.approx(best, abs=1e-4) and best > 0.3
    assert "Resuming at step 60" in train(*arguments, "--training.max_steps=61", "--resume")


def test_reader_flags_reach_the_reader(train):
    assert "train.conll" in train(*SMALL, "--tag-column", "7", status=1)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--dev", "missing.conll"], "missing.conll"),
        (["--config", "nsrr"], "no config 'nsrr'"),
        (["--base", "missing"], "Cannot find the pipeline"),
        (["--base", "blank:en", "--lang", "nl"], "the base's is 'en'"),
        (["--base", "vectors", "--vectors", "vectors"], "The base has vectors"),
        (["--vectors", "train.conll"], "spacy init vectors"),
        (["--vectors", "missing"], "missing"),
        (["--lang", "klingon"], "klingon"),
        (["--epochs", "3"], "'--epochs' is neither an option"),
        (["dev.conll"], "'dev.conll' is neither an option"),
        (["--training.patience"], "has no value"),
        (["--training.patience", "soon"], "'training.patience' is 'soon'"),
        (["--trainig.patience", "3"], "trainig"),
        (["--paths.dev", "train.conll"], "--dev"),
        (["--teacher", "missing"], "Cannot find the pipeline"),
        (["--teacher", "blank:en"], "--teacher that finds entities"),
        (["--start-from", "vectors"], "has no nsr_ner"),
        (["--start-from", FORMAT_1, *SMALL], "the start brings its own model"),
        (["--start-from", FORMAT_1, "--vectors", "vectors"], "--vectors would have no effect"),
        (["--labels", "PER,PLACE"], "--labels names 'PLACE'"),
        (["--keep", "DATE", "--start-from", "none"], "Give --base or --start-from"),
        (["--resume", "--force"], "Choose one"),
    ],
)
def test_bad_arguments(train, vectors, arguments, message):
    assert message in train(*arguments, status=1)


def test_a_folder_in_use_is_refused(train, tmp_path):
    with RunFolder(tmp_path / "out", resume=False, force=False):
        assert "in use by another run" in train(*SMALL, status=1)


RULE = """
import numpy
import spacy

@spacy.registry.misc("tests.NoLinks.v1")
def make_rule():
    return lambda doc: numpy.zeros((0, 2), dtype="int64")
"""


def test_a_rule_of_your_own_works_in_every_command(train, tmp_path, monkeypatch):
    (tmp_path / "rule.py").write_text(RULE)
    monkeypatch.setattr(catalogue, "REGISTRY", dict(catalogue.REGISTRY))
    train(*SMALL, "--code", "rule.py", "--components.nsr_ner.skip_edges.@misc", "tests.NoLinks.v1")
    model = "out/model-best"
    for command in [
        ["evaluate", model, "train.conll"],
        ["compare", model, model, "train.conll", "--resamples", "100"],
        ["annotate", model, "train.conll", "-"],
        ["report", model, "train.conll"],
        ["convert", "train.conll", "train.spacy", "--pipeline", model],
    ]:
        del catalogue.REGISTRY["spacy", "misc", "tests.NoLinks.v1"]
        assert "give that file as --code" in CliRunner().invoke(app, command).output
        result = CliRunner().invoke(app, [*command, "--code", "rule.py"])
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize("on_base", [False, True])
def test_an_override_may_name_another_function(train, trained_path, on_base):
    start = ["--base", trained_path] if on_base else SMALL
    train(*start, "--components.nsr_ner.skip_edges.@misc", "spacy_nsr.RareRepeats.v1")
    block = spacy.load("out/model-best").config["components"]["nsr_ner"]["skip_edges"]
    assert block["@misc"] == "spacy_nsr.RareRepeats.v1"


def test_the_meta_is_not_the_bases(train, base, tmp_path):
    theirs = {"author": "Ana", "email": "a@b", "url": "u", "license": "MIT", "version": "3.1.0"}
    theirs |= {"description": "Theirs", "sources": [{"name": "Their corpus"}]}
    base.meta.update(theirs, performance={"speed": 9.0, "tag_acc": 0.5})
    base.to_disk(tmp_path / "base")
    train("--base", "base", *SMALL)
    meta = spacy.load("out/model-best").meta
    assert [key for key in theirs if meta[key] == theirs[key]] == []
    assert meta["sources"] == [{"name": "xx_pipeline 3.1.0", "url": "u", "license": "MIT"}]
    assert "speed" not in meta["performance"] and meta["performance"]["tag_acc"] == 0.5


def test_the_saved_config_reads_the_data_as_the_command_did(train):
    train(*SMALL, "--split-every", "2", "--corpora.train.augmenter", "null")
    nlp = spacy.load("out/model-best")
    block = nlp.config.interpolate()["corpora"]["train"] | {"path": "train.conll"}
    corpus = spacy.registry.resolve({"c": block})["c"]
    assert max(len(list(example.reference.sents)) for example in corpus(nlp)) == 2


def test_pretrained_weights_are_the_start(train, tmp_path):
    config = load_config("nsr", util.dict_to_dot({"components": {"nsr_ner": TINY}}))
    config["components"]["nsr_ner"]["model"]["tok2vec"] = TOK2VEC
    pretraining = util.load_config(DEFAULT_CONFIG_PRETRAIN_PATH)
    pretraining["pretraining"].update(component="nsr_ner", layer="tok2vec")
    pretraining.merge(config).to_disk("mine.cfg", interpolate=False)
    layer = spacy.registry.resolve({"layer": TOK2VEC})["layer"].initialize()
    (tmp_path / "weights.bin").write_bytes(layer.to_bytes())

    # thinc's averages start from zero, and would shrink even weights that never move.
    still = [
        f"--training.optimizer.{x}" for x in ("learn_rate.initial_rate=0.0", "use_averages=false")
    ]
    train("--config", "mine.cfg", "--paths.init_tok2vec", "weights.bin", *still)
    found = spacy.load("out/model-best").get_pipe("nsr_ner").model.get_ref("tok2vec")
    tables = [[n.get_param("E") for n in m.walk() if "E" in n.param_names] for m in (found, layer)]
    assert len(tables[0]) == 4
    np.testing.assert_allclose(*map(np.concatenate, tables), atol=1e-6)
    assert "no file" in train(*SMALL, "--force", "--paths.init_tok2vec", "absent.bin", status=1)
    assert "is not used" in train(*SMALL, "--force", "--paths.init_tok2vec", "weights.bin")


@pytest.mark.parametrize("form", ["columns", "offsets"])
def test_chinese_is_found_in_plain_strings(train, form):
    towns = ["北京", "上海", "广州", "深圳"] * 5
    rows = "我 O\n住 O\n在 O\n{} B-LOC\n{} I-LOC\n。 O\n\n"
    spans = [{"start": 3, "end": 5, "label": "LOC"}]
    lines = (json.dumps({"text": f"我住在{town}。", "spans": spans}) for town in towns)
    text = "".join(rows.format(*town) for town in towns) if form == "columns" else "\n".join(lines)
    Path("train.conll").write_text(text, encoding="utf-8")
    assert "--lang" in train(*SMALL, "--config=nsr", status=1)
    for options in ["--lang=zh"], ["--lang=zh", "--config=nsr"]:
        train(*SMALL, *options, "--training.max_steps=20", "--force")
        assert [ent.text for ent in spacy.load("out/model-best")("我住在上海。").ents] == ["上海"]


@pytest.mark.parametrize(("options", "n_tokens"), [([], 3), (["--config=nsr"], 1)])
def test_our_tokenizer_is_the_default_without_a_config(train, options, n_tokens):
    train(*SMALL, *options)
    assert len(spacy.load("out/model-best").make_doc("7,Ines")) == n_tokens


@spacy.registry.callbacks("tests.change_tokenizer")
def make_change(how):
    def change(nlp):
        if how == "rule":
            nlp.tokenizer.add_special_case("gimme", [{"ORTH": "gim"}, {"ORTH": "me"}])
        elif how == "function":
            nlp.tokenizer.token_match = lambda text: None
        else:
            nlp.tokenizer = spacy.blank("zh").tokenizer

    return change


@pytest.mark.parametrize("option", ["--start-from", "--base"])
def test_a_callback_that_changes_the_tokenizer_is_applied_or_refused(train, option):
    def arguments(how):
        callback = {"@callbacks": "tests.change_tokenizer", "how": how}
        return option, FORMAT_1, *flags({"initialize.before_init": callback})

    for how in "function", "class":
        output = train(*arguments(how), status=1)
        assert "could not be saved and loaded again" in output and "Training" not in output
    train(*arguments("rule"))
    assert len(spacy.load("out/model-best").make_doc("gimme")) == 2


def test_another_tokenizer_may_be_named(train):
    train(*SMALL, "--lang", "zh", "--nlp.tokenizer.@tokenizers", "spacy.Tokenizer.v1")
    assert len(spacy.load("out/model-best").make_doc("two words")) == 2


@pytest.mark.parametrize(
    ("flags", "start"),
    [
        ([], "en_nsr"),
        (["--lang", "nl"], "xx_nsr"),
        (["--start-from", "none"], None),
        (["--config", "nsr"], None),
        (["--base", "blank:en"], None),
        (["--components.nsr_ner.model.tok2vec.width", "64"], None),
    ],
)
def test_the_default_start_is_the_ready_made_model_for_the_language(tmp_path, flags, start):
    (data := tmp_path / "few.conll").write_text("Ana B-X\nrows O\n\nBo B-X\nswims O\n")
    arguments = ["train", data, "--dev", data, "--output", tmp_path / "run", *flags]
    arguments = [*map(str, arguments), "--training.max_steps", "1"]
    for more in [], ["--resume"]:
        result = CliRunner().invoke(app, [*arguments, *more])
        assert result.exit_code == 0, result.output
        assert (f"Starting from {start}" in result.stderr) == bool(start and not more)
        nlp = spacy.load(tmp_path / "run" / "model-best")
        own = [source["name"].split()[0] for source in nlp.meta.get("sources", [])]
        assert (start in own) == bool(start) and nlp.lang == ("nl" if "nl" in flags else "en")


def test_names_are_read_from_a_file_for_raw_text(tmp_path):
    drugs = ["aspirin", *(a + b for a in ("ce", "lo", "ti", "va") for b in ("mycin", "pril"))]
    lines = [f"She took {drug} on day {n}." for n in range(12) for drug in drugs]
    lines += ["She took heparin on day 5.", *(f"She slept well on day {n}." for n in range(200))]
    (texts := tmp_path / "notes.txt").write_text("\n".join(lines))
    (names := tmp_path / "drugs.txt").write_text("\r\n".join(["\ufeffAspirin", *drugs]), "utf8")
    arguments = ["train", texts, "--input-format", "lines", "--names", f"DRUG={names}"]
    arguments += ["--output", tmp_path / "run", "--training.max_steps", "20"]
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert "The list for DRUG has 108 matches." in result.stderr and "F1" not in result.output
    doc = spacy.load(tmp_path / "run" / "model-best")("She took heparin on day 3.")
    assert [(ent.text, ent.label_) for ent in doc.ents] == [("heparin", "DRUG")]
