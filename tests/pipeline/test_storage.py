import shutil

import numpy as np
import pytest
import spacy
import srsly
from safetensors.numpy import load_file

from tests.support import ROOT, sample_docs, tiny_nlp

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
    assert load_file(trained_path / "nsr_ner/heads.safetensors")["skip.bias"].shape == (13, 13)


def test_an_untrained_pipeline_can_be_saved(tmp_path):
    nlp = tiny_nlp()
    nlp.get_pipe("nsr_ner").add_label("X")
    nlp.to_disk(tmp_path)
    pipe = spacy.load(tmp_path).get_pipe("nsr_ner")
    assert (pipe.labels, pipe.is_trained) == (("X",), False)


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


def test_a_newer_format_is_refused(trained_path, tmp_path):
    cfg = shutil.copytree(trained_path, tmp_path / "nlp") / "nsr_ner/cfg"
    srsly.write_json(cfg, {**srsly.read_json(cfg), "format": 99})
    with pytest.raises(ValueError, match=r"format 99.*Upgrade"):
        spacy.load(tmp_path / "nlp")


@pytest.mark.parametrize("version", ["format-1"])
def test_a_pipeline_saved_by_an_earlier_version_gives_the_same_output(version):
    nlp = spacy.load(SAVED / version)
    for text, expected in srsly.read_json(SAVED / f"{version}.json").items():
        found = output(nlp, text)
        assert [ent[:3] for ent in found] == [ent[:3] for ent in expected]
        np.testing.assert_allclose([e[3] for e in found], [e[3] for e in expected], atol=1e-3)
