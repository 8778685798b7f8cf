import pytest
import spacy

from spacy_nsr.config import load_config
from tests.support import ROOT

GIBBS = "spacy_nsr.GibbsDecoder.v1"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"min_confidence": 1.5}, r"'min_confidence' is 1\.5.*at most 1"),
        ({"n_threads": "3"}, r"'n_threads' is '3'.*whole number"),
        ({"overwrite": "no"}, r"overwrite.*'no'.*bool"),
        ({"precision": "int4"}, r"'precision' is 'int4'.*float32"),
        ({"max_grad_norm": -1}, r"'max_grad_norm' is -1.*at least 0"),
        ({"skip_edges": {"n": 0}}, r"'n' is 0.*at least 1"),
        ({"objective": {"cycles": 0}}, r"'cycles' is 0"),
        ({"objective": {"gold_weight": 0, "pairwise_weight": 0}}, r"'gold_weight' is 0"),
        ({"objective": {"@misc": "spacy_nsr.ChainLikelihood.v1"}}, r"'skip_edges'.*null"),
        ({"decoder": {"@misc": GIBBS, "annealing": 2}}, r"'annealing' is 2.*at most 1"),
        ({"decoder": {"@misc": "spacy_nsr.AllPairs.v1"}}, r"'decoder'.*MapDecoder"),
        ({"model": {"tok2vec": {"width": 7}}}, r"'width' is 7.*even"),
        ({"model": {"tok2vec": {"width": 32}}}, r"'topic_width' is 32.*less than 'width'"),
        ({"model": {"unary_width": -1}}, r"'unary_width' is -1"),
    ],
)
def test_a_bad_setting_is_refused_when_the_pipeline_is_built(config, message):
    with pytest.raises(ValueError, match=message):
        spacy.blank("en").add_pipe("nsr_ner", config=config)


def test_the_registered_functions_default_to_the_default_config():
    def names_only(block):
        nested = {key: names_only(v) for key, v in block.items() if isinstance(v, dict)}
        return {**{key: v for key, v in block.items() if key.startswith("@")}, **nested}

    spacy.blank("en")  # loads the entry point
    shipped = load_config("nsr")["components"]["nsr_ner"]
    filled = spacy.registry.fill(names_only(shipped))
    for name in ("model", "skip_edges", "objective"):
        assert filled[name] == shipped[name]


@pytest.mark.parametrize("name", ["nsr", "nsr.cfg", ROOT / "configs/nsr.cfg"])
def test_configs_are_found_by_name_or_path(name):
    assert load_config(name)["nlp"]["pipeline"] == ["nsr_ner"]


def test_an_unknown_config_lists_the_known():
    with pytest.raises(ValueError, match=r"no config 'nope'.*nsr_transformer"):
        load_config("nope")


def test_the_learning_rate_follows_max_steps_unless_it_is_set_too():
    def total_steps(overrides):
        return load_config("nsr", overrides)["training"]["optimizer"]["learn_rate"]["total_steps"]

    own = {"training.optimizer.learn_rate.total_steps": 900}
    assert total_steps({}) == load_config("nsr")["training"]["max_steps"]
    assert total_steps({"training.max_steps": 300}) == 300
    assert total_steps({"training.max_steps": 300, **own}) == 900
