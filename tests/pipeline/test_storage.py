import shutil

import numpy as np
import pytest
import spacy
import srsly
from safetensors.numpy import load_file
from spacy.tokenizer import Tokenizer

from spacy_nsr import fit
from spacy_nsr.pipeline.storage import FORMAT_VERSION
from tests.support import ROOT, SAMPLE, sample_docs, sample_examples, spans, tiny_nlp, train

SAVED = ROOT / "tests" / "saved"
FILES = ["cfg", "encoder.safetensors", "heads.safetensors", "model", "names.safetensors"]


def output(nlp, text):
    return [[e.start_char, e.end_char, e.label_, e._.nsr_confidence] for e in nlp(text).ents]


def test_saving_keeps_the_output(trained_nlp, trained_path):
    text = sample_docs("test", trained_nlp)[0].text
    expected = output(trained_nlp, text)
    assert expected == output(spacy.load(trained_path), text)
    assert expected == output(tiny_nlp().from_bytes(trained_nlp.to_bytes()), text)


def test_the_weights_are_plain_safetensors(trained_path):
    assert sorted(path.name for path in (trained_path / "nsr_ner").iterdir()) == FILES
    assert load_file(trained_path / "nsr_ner/heads.safetensors")["groups.skip.bias"].shape == (44,)


def test_an_untrained_pipeline_can_be_saved(tmp_path):
    nlp = tiny_nlp()
    nlp.get_pipe("nsr_ner").add_label("X")
    nlp.to_disk(tmp_path)
    pipe = spacy.load(tmp_path).get_pipe("nsr_ner")
    assert (pipe.labels, pipe.learnt.is_trained) == (("X",), False)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("share", [None, 0, 0.5, 0.99])
def test_a_missing_or_truncated_file_is_named(trained_path, tmp_path, name, share):
    file = shutil.copytree(trained_path / "nsr_ner", tmp_path / "pipe") / name
    data = file.read_bytes()
    file.unlink()
    if share is not None:
        file.write_bytes(data[: int(share * len(data))])
    with pytest.raises(ValueError, match=f"Cannot load .*{name}: .*truncated"):
        tiny_nlp().get_pipe("nsr_ner").from_disk(file.parent)


@pytest.mark.parametrize("name", FILES)
def test_a_changed_byte_is_noticed_before_anything_is_loaded(trained_path, tmp_path, name):
    file = shutil.copytree(trained_path / "nsr_ner", tmp_path / "pipe") / name
    data = bytearray(file.read_bytes())
    data[data.index(b"LOC") if name == "cfg" else -1] ^= 1
    file.write_bytes(data)
    pipe = tiny_nlp().get_pipe("nsr_ner")
    before = pipe.to_bytes()
    with pytest.raises(ValueError, match=f"Cannot load .*{name}: .*damaged"):
        pipe.from_disk(file.parent)
    assert pipe.to_bytes() == before


@pytest.mark.parametrize("name", ["cfg", "heads.safetensors", "encoder.safetensors"])
def test_a_file_of_another_model_is_named(load_trained, trained_path, tmp_path, name):
    other = load_trained()
    train(other, sample_examples("dev", other)[:1], epochs=1, initialize=False)
    other.to_disk(tmp_path)
    shutil.copy(trained_path / "nsr_ner" / name, tmp_path / "nsr_ner")
    with pytest.raises(ValueError, match=f"nsr_ner/{name}"):
        spacy.load(tmp_path)


def test_the_weights_or_the_rest_can_be_left_out(trained_nlp, trained_path, tmp_path):
    source, doc = trained_nlp.get_pipe("nsr_ner"), trained_nlp.make_doc("Mr Torvin said so .")
    source.to_disk(tmp_path, exclude=["model", "vocab"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cfg", "names.safetensors"]
    for load in (
        lambda pipe: pipe.from_disk(tmp_path, exclude=["model"]),
        lambda pipe: pipe.from_bytes(source.to_bytes(), exclude=["model"]),
    ):
        pipe = load(tiny_nlp().get_pipe("nsr_ner"))
        assert pipe.labels == source.labels
        with pytest.raises(ValueError, match="not been trained"):
            pipe.predict([doc])
        pipe.from_bytes(source.to_bytes(exclude=["cfg"]), exclude=["cfg"])
        assert pipe.predict([doc]) == source.predict([doc]) != [[]]


def test_weights_loaded_over_others_do_not_inherit_their_calibration(load_trained, trained_path):
    pipe = load_trained().get_pipe("nsr_ner")
    assert pipe.learnt.calibration is not None
    pipe.from_disk(trained_path / "nsr_ner", exclude=["cfg"])
    assert pipe.learnt.calibration is None


def test_a_newer_format_is_refused(trained_path, tmp_path):
    cfg = shutil.copytree(trained_path, tmp_path / "nlp") / "nsr_ner/cfg"
    srsly.write_json(cfg, {**srsly.read_json(cfg), "format": 99})
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        spacy.load(tmp_path / "nlp")


def assert_gives_the_recorded_output(nlp, version, least=0.0):
    for text, recorded in srsly.read_json(SAVED / f"format-{version}.json").items():
        expected = [ent for ent in recorded if ent[3] >= least]
        found = output(nlp, text)
        assert [ent[:3] for ent in found] == [ent[:3] for ent in expected]
        np.testing.assert_allclose([e[3] for e in found], [e[3] for e in expected], atol=1e-3)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_pipeline_of_every_format_gives_the_same_output_also_when_saved_again(version, tmp_path):
    nlp = spacy.load(SAVED / f"format-{version}")
    assert_gives_the_recorded_output(nlp, version)
    nlp.to_disk(tmp_path)
    assert_gives_the_recorded_output(spacy.load(tmp_path), version)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_least_confidence_keeps_the_same_entities_in_every_format(version):
    recorded = srsly.read_json(SAVED / f"format-{version}.json").values()
    confidences = np.sort([ent[3] for ents in recorded for ent in ents])
    gap = np.diff(confidences[2:]).argmax() + 2
    least = float(confidences[gap : gap + 2].mean())
    nlp = spacy.load(
        SAVED / f"format-{version}", config={"components.nsr_ner.min_confidence": least}
    )
    assert_gives_the_recorded_output(nlp, version, least)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_weights_bring_their_architecture_and_rules_to_a_default_component(version, tmp_path):
    nlp, folder = spacy.blank("en"), SAVED / f"format-{version}"
    nlp.tokenizer = Tokenizer(nlp.vocab)
    nlp.add_pipe("nsr_ner").from_disk(folder / "nsr_ner")
    assert_gives_the_recorded_output(nlp, version)
    assert nlp.get_pipe("nsr_ner").learnt.guessed_starts_bind == (version < 3)
    nlp.to_disk(tmp_path)
    assert_gives_the_recorded_output(spacy.load(tmp_path), version)
    assert_gives_the_recorded_output(tiny_nlp().from_bytes(nlp.to_bytes()), version)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["Repeats", "NextMentions", "AllPairs", None])
def test_a_rule_that_the_config_names_wins_and_is_saved(version, name):
    rule = name and {"@misc": f"spacy_nsr.{name}.v1"}
    nlp = spacy.load(SAVED / f"format-{version}", config={"components.nsr_ner.skip_edges": rule})
    expected = spacy.registry.resolve({"rule": rule})["rule"]
    assert nlp.get_pipe("nsr_ner").skip_edges == expected
    assert tiny_nlp().from_bytes(nlp.to_bytes()).get_pipe("nsr_ner").skip_edges == expected


def test_a_rule_of_the_users_own_must_be_named(load_trained):
    pipe = load_trained().get_pipe("nsr_ner")
    pipe.skip_edges = lambda doc: []
    with pytest.raises(ValueError, match="link rule of your own"):
        tiny_nlp().get_pipe("nsr_ner").from_bytes(pipe.to_bytes())


def test_format_1_trains_on():
    nlp = spacy.load(SAVED / "format-1")
    nlp.get_pipe("nsr_ner").add_label("DAY")
    scores = fit(
        nlp, SAMPLE / "train.conll", SAMPLE / "dev.conll", overrides={"training.max_steps": 9}
    )
    assert scores["ents_f"] > 0.6
    assert not nlp.get_pipe("nsr_ner").learnt.loopy_confidence


def test_an_unsure_decoder_gives_one_answer_in_any_batch():
    nlp = spacy.load(SAVED / "format-1")
    texts = [doc.text.title() for doc in sample_docs("train", nlp)]
    assert [spans(doc) for doc in nlp.pipe(texts)] == [spans(nlp(text)) for text in texts]
