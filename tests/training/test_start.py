"""Starting from another pipeline's model, and keeping its labels."""

import shutil

import numpy as np
import pytest
import spacy
from spacy.tokens import Span

from spacy_nsr import fit, pretrained
from spacy_nsr.config import load_config
from spacy_nsr.corpus.examples import make_examples
from spacy_nsr.training.development import Development
from spacy_nsr.training.loop import Run
from spacy_nsr.training.plan import length_for
from tests.pipeline.test_encoders import build, transformer  # noqa: F401
from tests.support import FORMAT_1, TINY, make_doc, spans
from tests.training.tiny import (
    SCHEDULE,
    fit_until,
    listening_nlp,
    relabelled,
    tiny_fit,
    tiny_nlp,
    weights,
)

OTHER_NAMES = {"PER": "HUMAN", "LOC": "PLACE", "ORG": "FIRM"}
TOTAL_STEPS = "training.optimizer.learn_rate.total_steps"


def default_nlp():
    nlp = spacy.blank("xx")
    nlp.add_pipe("nsr_ner")
    return nlp


def data(nlp, names):
    return relabelled(nlp, "train", 16, names), relabelled(nlp, "dev", 10, names)


def days(nlp, split, n):
    docs = relabelled(nlp, split, n, {})
    for doc in docs:
        doc.ents = [Span(doc, t.i, t.i + 1, "DAY") for t in doc if t.text.endswith("day")]
    return docs


def encoder(nlp):
    return nlp.get_pipe("nsr_ner").model.get_ref("tok2vec").to_bytes()


@pytest.fixture
def untrained(monkeypatch):
    """Leave out the steps, to see the weights and the examples with which they would begin."""
    runs = []

    def train(run, examples, checkpoint):
        runs.append((examples, run.dev.examples))
        return {}

    monkeypatch.setattr(Run, "train", train)
    monkeypatch.setattr(Development, "conclude", lambda _: None)
    return runs


@pytest.mark.filterwarnings("ignore:.*is not calibrated")
@pytest.mark.parametrize("kind", ["typed", "format 1"])
def test_it_begins_with_the_starts_encoder_and_the_likest_labels(kind, trained_path, untrained):
    path = trained_path if kind == "typed" else FORMAT_1
    start, nlp = spacy.load(path), default_nlp()
    train, dev = data(nlp, OTHER_NAMES)
    tiny_fit(nlp, train, dev, start_from=path)
    assert nlp.get_pipe("nsr_ner").labels == ("FIRM", "HUMAN", "PLACE")
    assert encoder(nlp) == encoder(start)
    assert nlp.get_pipe_config("nsr_ner")["model"] == start.get_pipe_config("nsr_ner")["model"]
    before = start.evaluate(make_examples(start, relabelled(start, "dev", 10, {})))["ents_f"]
    assert nlp.evaluate(make_examples(nlp, dev))["ents_f"] > before - 0.1 > 0.5


@pytest.mark.parametrize("kind", ["typed", "format 1"])
def test_labels_that_stay_keep_their_scores(kind, trained_path, untrained):
    start, nlp = spacy.load(trained_path if kind == "typed" else FORMAT_1), default_nlp()
    tiny_fit(nlp, *data(nlp, {"LOC": None, "ORG": "A"}), start_from=start)
    old, new = start.get_pipe("nsr_ner"), nlp.get_pipe("nsr_ner")
    assert new.labels == ("A", "PER")
    doc = make_doc(nlp, "Ms Reis met the board and then Reis left")
    graphs = []
    for pipe in old, new:
        rows = [pipe.tags.index(tag) for tag in ["O", "B-PER", "I-PER", "E-PER", "S-PER"]]
        graph = pipe.factor_graph(doc)
        graphs.append((graph.unary[:, rows], graph.pairwise[:, rows][:, :, rows]))
    for ours, theirs in zip(*graphs, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("kind", ["typed", "format 1", "listener", "vectors"])
def test_the_result_saves_loads_and_resumes(kind, trained_path, tmp_path, monkeypatch):
    if kind in ("typed", "format 1"):
        start = spacy.load(trained_path if kind == "typed" else FORMAT_1)
    else:
        start = listening_nlp() if kind == "listener" else tiny_nlp()
        if kind == "vectors":
            start.vocab.set_vector("the", np.arange(4, dtype="f"))
        tiny_fit(start)
    before, nlp = (weights(start), start.config.to_str()), default_nlp()
    options = {"train": days(nlp, "train", 16), "dev": days(nlp, "dev", 5), "start_from": start}
    tiny_fit(nlp, output=tmp_path / "unbroken", **options)
    saved = spacy.load(tmp_path / "unbroken" / "model-best")
    assert saved.pipe_names == ["nsr_ner"]
    assert saved.get_pipe("nsr_ner").labels == ("DAY",)
    assert saved.vocab.has_vector("the") == (kind == "vectors")
    unary = [
        p.get_pipe("nsr_ner").factor_graph(p.make_doc("On the Monday")).unary for p in (nlp, saved)
    ]
    np.testing.assert_allclose(*unary, atol=1e-5)

    options["output"], resumed = tmp_path / "broken", default_nlp()
    fit_until(7, monkeypatch, default_nlp(), **options)
    tiny_fit(resumed, resume=True, **options)
    assert weights(resumed) == weights(nlp)
    assert (weights(start), start.config.to_str()) == before


def test_a_transformer_comes_along_with_its_learning_rate(request, tmp_path):
    start, _ = build("transformer listener", request)
    tiny_fit(start, overrides={"training.max_steps": 1})
    nlp = default_nlp()
    options = {"start_from": start, "overrides": {"training.max_steps": 1}, "output": tmp_path}
    fit(nlp, *data(nlp, OTHER_NAMES), **options)
    saved = spacy.load(tmp_path / "model-best")
    assert saved.config["training"]["optimizer"]["learn_rate"]["initial_rate"] < 1e-4
    unary = [p.get_pipe("nsr_ner").factor_graph(p.make_doc("To Oslo")).unary for p in (nlp, saved)]
    np.testing.assert_allclose(*unary, atol=1e-5)


def test_the_users_own_rule_for_skip_edges_stays(untrained):
    nlp, rule = spacy.blank("xx"), {"@misc": "spacy_nsr.RareRepeats.v1"}
    nlp.add_pipe("nsr_ner", config={"skip_edges": rule})
    tiny_fit(nlp, start_from=FORMAT_1)
    assert nlp.get_pipe_config("nsr_ner")["skip_edges"]["@misc"] == rule["@misc"]


def test_a_run_resumes_after_its_start_has_changed(trained_nlp, tmp_path, monkeypatch):
    unbroken, resumed = default_nlp(), default_nlp()
    tiny_fit(unbroken, start_from=trained_nlp)
    fit_until(7, monkeypatch, default_nlp(), start_from=trained_nlp, output=tmp_path)
    with pytest.raises(ValueError, match="the pipeline to start from is not the same"):
        tiny_fit(default_nlp(), output=tmp_path, resume=True)
    tiny_fit(resumed, start_from=FORMAT_1, output=tmp_path, resume=True)
    assert weights(resumed) == weights(unbroken)


def test_starts_that_cannot_be_used(trained_nlp):
    with_vectors, with_others = tiny_nlp(), default_nlp()
    with_vectors.vocab.set_vector("the", np.ones(4, dtype="f"))
    with_others.vocab.set_vector("the", np.arange(4, dtype="f"))
    tiny_fit(with_vectors, overrides={"training.max_steps": 1})
    for nlp, start, message in [
        (default_nlp(), spacy.blank("xx"), "has no nsr_ner.*--teacher"),
        (default_nlp(), tiny_nlp(), "has not been trained"),
        (listening_nlp(), trained_nlp, "encoder of its own"),
        (with_others, with_vectors, "needs its own vectors"),
    ]:
        with pytest.raises(ValueError, match=message):
            tiny_fit(nlp, start_from=start)
        assert not nlp.get_pipe("nsr_ner").labels


@pytest.mark.parametrize("role", ["start", "student"])
def test_a_pretrained_component_on_either_side(role, trained_path, tmp_path, monkeypatch):
    shutil.copytree(trained_path, tmp_path / "en_nsr")
    monkeypatch.setattr(pretrained, "__file__", str(tmp_path / "__init__.py"))
    shipped = spacy.blank("en")
    shipped.add_pipe("nsr_ner", config={**TINY, "pretrained": "en_nsr"})
    nlp, start = (default_nlp(), shipped) if role == "start" else (shipped, FORMAT_1)
    tiny_fit(nlp, *data(nlp, OTHER_NAMES), start_from=start, output=tmp_path / "run")
    assert weights(spacy.load(tmp_path / "run" / "model-best")) == weights(nlp)


def test_shipped_pipelines_are_found_by_name(monkeypatch, untrained):
    monkeypatch.setattr(pretrained, "locate", {"en_nsr": FORMAT_1}.get)
    nlp = default_nlp()
    texts = [doc.text for doc in relabelled(nlp, "train", 12, {})]
    fit(nlp, texts, teacher="en_nsr", start_from="en_nsr")
    assert encoder(nlp) == encoder(spacy.load(FORMAT_1))


@pytest.mark.parametrize(
    "options, steps, frequency, total",
    [
        ({}, 300, 30, 300),
        ({"overrides": {"training.max_steps": 6000}}, 6000, 600, 6000),
        ({"overrides": {"training.eval_frequency": 7, TOTAL_STEPS: 900}}, 900, 7, 900),
    ],
)
def test_the_length_follows_the_data_and_the_user(untrained, options, steps, frequency, total):
    nlp = default_nlp()
    train = [make_doc(nlp, "Ana/B-PER" + " rows" * 99)] * 20
    fit(nlp, train, [make_doc(nlp, "Ana/B-PER")] * 200, start_from=FORMAT_1, **options)
    training = nlp.config["training"]
    assert (training["max_steps"], training["eval_frequency"]) == (steps, frequency)
    assert training["optimizer"]["learn_rate"]["total_steps"] == total
    assert 4 * frequency <= training["patience"] < steps


def test_a_small_development_set_judges_only_halfway_and_at_the_end(untrained):
    nlp = default_nlp()
    fit(nlp, *data(nlp, {}), start_from=FORMAT_1)
    training = nlp.config["training"]
    assert 2 * training["eval_frequency"] == training["max_steps"] < training["patience"]


def test_a_config_or_a_number_of_epochs_sets_the_length(untrained):
    lengths = []
    for options in [{"config": "nsr"}, {"overrides": {"training.max_epochs": 3}}]:
        nlp = default_nlp()
        fit(nlp, *data(nlp, {}), start_from=FORMAT_1, **options)
        lengths.append(nlp.config["training"]["max_steps"])
    nlp = tiny_nlp()
    fit(nlp, *data(nlp, {}), progress=False)
    assert lengths == [nlp.config["training"]["max_steps"]] * 2


@pytest.mark.parametrize(
    "options, decay",
    [
        ({"start_from": FORMAT_1}, 0.0),
        ({"start_from": FORMAT_1, "config": "nsr_accurate"}, 0.0),
        ({"start_from": FORMAT_1, "overrides": {"training.optimizer.L2": 0.1}}, 0.1),
        ({"start_from": FORMAT_1, "config": load_config("nsr")}, 0.2),
        ({}, 0.2),
    ],
)
def test_a_start_has_no_weight_decay_but_the_users_own(untrained, options, decay):
    nlp = default_nlp()
    fit(nlp, *data(nlp, {}), progress=False, **options)
    assert nlp.config["training"]["optimizer"]["L2"] == decay


def test_millions_of_words_get_several_epochs():
    assert length_for(6000, True, False, {})["training.max_steps"] == 500
    assert length_for(4_000_000, False, False, {})["training.max_steps"] * 600 > 3 * 4_000_000


@pytest.mark.parametrize("way", ["start_from", "training on"])
def test_kept_labels_are_not_forgotten(way, trained_path, capsys, caplog):
    nlp = default_nlp() if way == "start_from" else spacy.load(trained_path)
    options = {"start_from": trained_path} if way == "start_from" else {}
    train, dev = days(nlp, "train", 30), days(nlp, "dev", 10)
    longer = SCHEDULE | {"training.max_steps": 150, "training.eval_frequency": 150}
    longer["training.optimizer.learn_rate.initial_rate"] = 0.01
    scores = fit(nlp, train, dev, keep="PER, LOC", overrides=longer, **options)
    assert list(scores["ents_per_type"]) == ["DAY"]  # Only the user's labels judge the weights.
    assert scores["ents_f"] > 0.8
    assert {ent.label_ for doc in train + dev for ent in doc.ents} == {"DAY"}
    after = nlp.evaluate(make_examples(nlp, relabelled(nlp, "dev", 10, {})))["ents_per_type"]
    assert after["PER"]["f"] > 0.7 and after["LOC"]["f"] > 0.7 and after["ORG"]["r"] < 0.2
    assert "On the kept labels it agrees with the old model" in capsys.readouterr().err
    assert ("has no ORG, which the model will unlearn" in caplog.text) == (way == "training on")


def test_kept_entities_give_way_to_gold_and_unknown_tokens(trained_nlp, untrained):
    nlp = default_nlp()
    doc = relabelled(nlp, "train", 1, {})[0]
    found = trained_nlp(next(make_examples(trained_nlp, [doc])).predicted)
    first, second, *others = spans(found)
    doc.set_ents([Span(doc, first[0], first[0] + 1, "X")], missing=[doc[second[0] : second[1]]])
    fit(nlp, [doc], [doc], start_from=trained_nlp, keep="all")
    for examples in untrained[0]:
        assert spans(examples[0].reference) == [(first[0], first[0] + 1, "X"), *others]
    assert nlp.get_pipe("nsr_ner").labels == ("LOC", "ORG", "PER", "X")


def test_a_kept_label_that_the_texts_lack_is_warned_of(trained_nlp, untrained, caplog):
    nlp = default_nlp()
    docs = [make_doc(nlp, "the plan was late/B-X .")]
    fit(nlp, docs, docs, start_from=trained_nlp, keep=["PER"])
    assert "found no PER in the training data" in caplog.text


def test_a_label_with_a_comma_is_kept(trained_nlp, untrained):
    start, nlp = default_nlp(), default_nlp()
    tiny_fit(start, *data(start, {"PER": "Name, full"}), start_from=trained_nlp)
    tiny_fit(
        nlp, days(nlp, "train", 9), days(nlp, "dev", 9), start_from=start, keep="Name, full,LOC"
    )
    assert nlp.get_pipe("nsr_ner").labels == ("DAY", "LOC", "Name, full")


def test_labels_that_cannot_be_kept(trained_nlp):
    with pytest.raises(ValueError, match="no trained model"):
        tiny_fit(tiny_nlp(), keep=["PER"])
    with pytest.raises(ValueError, match=r"Cannot keep 'DATE'.*LOC, ORG, PER"):
        tiny_fit(default_nlp(), start_from=trained_nlp, keep=["PER", "DATE"])
