"""Starting from another pipeline's model, and keeping its labels."""

import shutil

import numpy as np
import pytest
import spacy
from spacy.tokens import Span

from spacy_nsr import fit, pretrained
from spacy_nsr.config import load_config
from spacy_nsr.corpus.examples import make_examples
from spacy_nsr.pipeline import find_recognizer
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


def found(nlp, docs, labels):
    inputs = (example.predicted for example in make_examples(nlp, docs))
    return [[span for span in spans(doc) if span[2] in labels] for doc in nlp.pipe(inputs)]


@pytest.mark.parametrize("way", ["start_from", "training on"])
def test_kept_labels_stay_as_they_were_though_the_data_shows_none(way, trained_path, tmp_path):
    old = spacy.load(trained_path)
    nlp = default_nlp() if way == "start_from" else spacy.load(trained_path)
    options = {"start_from": trained_path} if way == "start_from" else {}
    train = [make_doc(nlp, f"it was late on {day}day/B-DAY .") for day in ("Mon", "Fri", "Sun")]
    train += days(nlp, "train", 30)
    longer = SCHEDULE | {"training.max_steps": 100, "training.eval_frequency": 100}
    options |= {"keep": "PER, LOC", "overrides": longer, "output": tmp_path}
    scores = fit(nlp, train, days(nlp, "dev", 10), **options)
    assert list(scores["ents_per_type"]) == ["DAY"]  # Only the user's labels judge the weights.
    assert scores["ents_f"] > 0.8
    for result in nlp, spacy.load(tmp_path / "model-best"):
        assert result.pipe_names == ["nsr_kept", "nsr_ner"]
        assert find_recognizer(result).labels == ("DAY",)
        docs = relabelled(result, "test", 10, {})
        expected = found(old, docs, {"PER", "LOC"})
        assert any(expected) and found(result, docs, {"PER", "LOC", "ORG"}) == expected


def test_keeping_changes_nothing_of_what_the_new_model_learns(trained_nlp):
    keeping, plain = default_nlp(), default_nlp()
    for nlp, keep in (keeping, "all"), (plain, ()):
        tiny_fit(nlp, days(nlp, "train", 9), days(nlp, "dev", 9), start_from=trained_nlp, keep=keep)
    assert weights(keeping, ["nsr_ner"]) == weights(plain)


def test_a_second_label_keeps_the_first_and_what_that_kept(trained_nlp):
    first, second = default_nlp(), default_nlp()
    data_of_days = days(first, "train", 16), days(first, "dev", 5)
    tiny_fit(first, *data_of_days, start_from=trained_nlp, keep=["LOC"])
    tiny_fit(
        second, *data(second, {"PER": "X", "LOC": None, "ORG": None}), start_from=first, keep="all"
    )
    assert second.pipe_names == ["nsr_kept", "nsr_kept2", "nsr_ner"]
    assert second.get_pipe("nsr_ner").keep == ["DAY", "LOC"]
    assert list(weights(second).values())[:2] == list(weights(first).values())


def test_a_run_that_keeps_labels_resumes(trained_nlp, tmp_path, monkeypatch):
    unbroken, resumed = default_nlp(), default_nlp()
    options = {"start_from": trained_nlp, "keep": "all", "train": days(unbroken, "train", 16)}
    options["dev"] = days(unbroken, "dev", 5)
    tiny_fit(unbroken, **options)
    fit_until(7, monkeypatch, default_nlp(), output=tmp_path, **options)
    tiny_fit(resumed, output=tmp_path, resume=True, **options)
    assert weights(resumed) == weights(unbroken)


def test_a_label_with_a_comma_is_kept(trained_nlp, untrained):
    start, nlp = default_nlp(), default_nlp()
    tiny_fit(start, *data(start, {"PER": "Name, full"}), start_from=trained_nlp)
    tiny_fit(
        nlp, days(nlp, "train", 9), days(nlp, "dev", 9), start_from=start, keep="Name, full,LOC"
    )
    assert nlp.get_pipe("nsr_ner").keep == ["LOC", "Name, full"]


@pytest.mark.filterwarnings("ignore:.*is not calibrated")
def test_labels_that_are_like_one_old_label_begin_apart_by_their_fine_types(untrained):
    nlp = spacy.blank("en")
    nlp.add_pipe("nsr_ner")
    forms = {
        "TEAM": [
            "Chicago/B-{0} Bulls/I-{0} won the match",
            "He played for Real/B-{0} Madrid/I-{0}",
        ],
        "FIRM": ["Siemens/B-{0} makes trains", "She founded Acme/B-{0} Software/I-{0} Inc./I-{0}"],
    }
    docs = [make_doc(nlp, form.format(label)) for label in forms for form in forms[label]]
    fit(nlp, docs, docs, start_from="en_nsr")
    doc = nlp("He scored twice for the Boston Celtics before he joined the board of Toyota.")
    assert [(e.text.split()[-1], e.label_) for e in doc.ents if e.text != "twice"] == [
        ("Celtics", "TEAM"),
        ("Toyota", "FIRM"),
    ]


def test_labels_that_cannot_be_kept(trained_nlp):
    with pytest.raises(ValueError, match="no trained model"):
        tiny_fit(tiny_nlp(), keep=["PER"])
    with pytest.raises(ValueError, match=r"Cannot keep 'DATE'.*LOC, ORG, PER"):
        tiny_fit(default_nlp(), start_from=trained_nlp, keep=["PER", "DATE"])
