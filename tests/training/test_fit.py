import pickle

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.training import Example

from spacy_nsr import fit
from spacy_nsr.corpus.examples import make_examples
from spacy_nsr.pipeline import SkipChainRecognizer
from spacy_nsr.training.loop import Run
from tests.support import TINY
from tests.training.tiny import (
    LISTENER,
    LISTENING_COMPONENT,
    SCHEDULE,
    TOK2VEC,
    first_docs,
    listening_nlp,
    tiny_fit,
    tiny_nlp,
    weights,
)

ONE_STEP = {"training.max_steps": 1}


@pytest.fixture
def inputs(monkeypatch):
    """The Docs that the component is given to train on."""
    docs, update = [], SkipChainRecognizer.update

    def spy(self, examples, **options):
        docs.extend(example.predicted for example in examples)
        return update(self, examples, **options)

    monkeypatch.setattr(SkipChainRecognizer, "update", spy)
    return docs


def script_scores(monkeypatch, scores):
    """Make evaluations give these scores, and collect the heads' weights that each one judged."""
    judged, remaining = [], iter(scores)

    def evaluate(run):
        score = next(remaining)
        if isinstance(score, BaseException):
            raise score
        judged.append(heads(run.nlp))
        return score, {"ents_f": score}

    monkeypatch.setattr(Run, "_evaluate", evaluate)
    return judged


def heads(nlp):
    return nlp.get_pipe("nsr_ner").model.get_ref("heads").shims[0].to_bytes()


@pytest.mark.filterwarnings("error")
def test_it_learns_and_returns_the_scores_of_the_calibrated_model_that_it_leaves(capsys):
    nlp = tiny_nlp()
    dev = first_docs(nlp, "dev", 3)
    longer = {"training.max_steps": 120, "training.eval_frequency": 60, "training.max_epochs": 0}
    scores = tiny_fit(nlp, dev, dev, overrides=longer)
    assert scores["ents_f"] > 0.9
    assert nlp.evaluate(make_examples(nlp, dev))["ents_f"] == scores["ents_f"]
    assert nlp.meta["performance"] == scores
    assert nlp.get_pipe("nsr_ner").learnt.calibration is not None
    assert f"{100 * scores['ents_f']:.2f}  best" in capsys.readouterr().err


def test_the_seed_alone_decides_the_weights(tmp_path, capsys):
    first, second, other = tiny_nlp(), tiny_nlp(), tiny_nlp()
    tiny_fit(first, progress=False)
    assert capsys.readouterr() == ("", "")
    tiny_fit(second, output=tmp_path)
    tiny_fit(other, overrides={"system.seed": 1})
    assert weights(first) == weights(second) != weights(other)


@pytest.mark.parametrize("best", range(4))
def test_the_best_weights_are_kept_also_from_the_last_step(monkeypatch, tmp_path, best):
    judged = script_scores(monkeypatch, [0.9 if i == best else 0.1 * i for i in range(4)])
    nlp = tiny_nlp()
    assert tiny_fit(nlp, output=tmp_path)["ents_f"] == 0.9  # of steps 0, 5, 10 and 12
    assert len(set(judged)) == 4
    assert heads(nlp) == heads(spacy.load(tmp_path / "model-best")) == judged[best]


def test_patience_counts_from_the_first_of_equal_scores(monkeypatch):
    judged = script_scores(monkeypatch, [0.1, 0.5, 0.5, 0.4, 0.9])
    tiny_fit(tiny_nlp(), overrides={"training.patience": 10, "training.max_steps": 100})
    assert len(judged) == 4


@pytest.mark.parametrize(
    "n_dev, scores, patience, n_judged",
    [
        (40, [1.0, 0.5, 1.0, 0.5], 99, 3),  # The first step's score says nothing of training.
        (5, [0.1, 1.0, 0.5, 1.0, 1.0, 0.5], 99, 5),
        (40, [0.1, 0.996, 0.99, 0.997, 0.996, 0.5], 99, 5),
        (40, [1.0] * 6, 0, 6),
    ],
)
def test_it_stops_when_nothing_is_left_to_gain(monkeypatch, n_dev, scores, patience, n_judged):
    judged, nlp = script_scores(monkeypatch, scores), tiny_nlp()
    overrides = {"training.patience": patience, "training.max_steps": 25}
    tiny_fit(nlp, dev=first_docs(nlp, "dev", n_dev), overrides=overrides)
    assert len(judged) == n_judged


def test_it_says_when_the_steps_ran_out_within_the_first_epoch(capsys):
    for size, is_early in [(150, True), (5000, False)]:
        tiny_fit(tiny_nlp(), overrides=ONE_STEP | {"training.batcher.size": size})
        assert ("raise training.max_steps" in capsys.readouterr().err) == is_early


def test_it_says_when_the_epochs_ran_out_too_early(monkeypatch, capsys):
    for scores, is_early in [([0.1, 0.2], True), ([0.2, 0.1], False)]:
        script_scores(monkeypatch, scores)
        tiny_fit(tiny_nlp(), overrides={"training.max_epochs": 1, "training.batcher.size": 500})
        assert ("raise training.max_epochs" in capsys.readouterr().err) == is_early


def test_more_steps_than_the_schedule_has_is_warned_of():
    with pytest.warns(UserWarning, match="total_steps to 3"):
        overrides = {"training.max_steps": 3, "training.optimizer.learn_rate.total_steps": 2}
        tiny_fit(tiny_nlp(), overrides=overrides)


def test_an_interrupt_leaves_the_best_weights(monkeypatch):
    judged = script_scores(monkeypatch, [0.1, 0.5, KeyboardInterrupt()])
    nlp = tiny_nlp()
    with pytest.raises(KeyboardInterrupt):
        tiny_fit(nlp)
    assert heads(nlp) == judged[1]


def test_a_trained_model_stays_as_it_was_if_training_only_harms_it(monkeypatch, trained_path):
    script_scores(monkeypatch, [0.9, 0.5, 0.5])
    nlp = spacy.load(trained_path)
    before = heads(nlp)
    tiny_fit(nlp, overrides=ONE_STEP)
    assert heads(nlp) == before


def test_a_trained_model_gains_a_label_and_keeps_the_old_ones(trained_path):
    nlp = spacy.load(trained_path)
    train, dev = first_docs(nlp, "train", 30), first_docs(nlp, "dev", 10)
    before = nlp.evaluate(make_examples(nlp, dev))["ents_per_type"]
    for doc in train + dev:
        doc.ents += tuple(Span(doc, t.i, t.i + 1, "DAY") for t in doc if t.text.endswith("day"))
    longer = {"training.max_steps": 150, "training.eval_frequency": 150}
    after = tiny_fit(nlp, train, dev, overrides=longer)["ents_per_type"]
    assert after["DAY"]["f"] > 0.8
    assert all(after[label]["f"] > before[label]["f"] - 0.15 for label in before)


def pipeline_with_tagger():
    nlp = spacy.blank("xx")
    nlp.add_pipe("tok2vec", config={"model": TOK2VEC})
    nlp.add_pipe("tagger", config={"model": {"tok2vec": LISTENER}})
    example = Example.from_dict(nlp.make_doc("Go home"), {"tags": ["V", "N"]})
    nlp.initialize(lambda: [example])
    nlp.update([example])
    return nlp


@pytest.mark.parametrize("component", [TINY, LISTENING_COMPONENT], ids=["inline", "listener"])
@pytest.mark.parametrize("disabled", [[], ["tagger"]])
def test_other_components_do_not_change(component, disabled, tmp_path):
    nlp = pipeline_with_tagger()
    nlp.select_pipes(disable=disabled)
    nlp.meta["performance"] = {"tag_acc": 0.5}
    before = weights(nlp)
    nlp.add_pipe("nsr_ner", config=component)
    tiny_fit(nlp, output=tmp_path)
    saved = spacy.load(tmp_path / "model-best")
    assert weights(nlp, before) == before
    assert weights(saved) == weights(nlp)
    assert saved.disabled == nlp.disabled == disabled
    assert saved.meta["performance"]["tag_acc"] == 0.5
    training = saved.config.interpolate()["training"]
    assert training["frozen_components"] == nlp.pipe_names[:-1]
    assert training["max_steps"] == SCHEDULE["training.max_steps"]
    assert {key for key, weight in training["score_weights"].items() if weight} == {"ents_f"}


def test_an_encoder_of_its_own_is_trained_unless_frozen():
    nlp = listening_nlp()
    nlp.get_pipe("tok2vec").initialize(lambda: make_examples(nlp, [nlp.make_doc("a")]))
    initial = weights(nlp, ["tok2vec"])
    tiny_fit(nlp)
    trained = weights(nlp, ["tok2vec"])
    assert trained != initial
    assert weights(pickle.loads(pickle.dumps(nlp))) == weights(nlp)
    tiny_fit(nlp, overrides={"training.frozen_components": ["tok2vec"]})
    assert weights(nlp, ["tok2vec"]) == trained


def test_training_sees_what_the_components_before_it_hand_on(inputs):
    nlp = tiny_nlp()
    nlp.add_pipe("sentencizer", first=True, config={"punct_chars": ["the"]})
    for label, word, place in [("X", "of", {"first": True}), ("Y", "the", {"last": True})]:
        ruler = nlp.add_pipe("entity_ruler", label, **place)
        ruler.add_patterns([{"label": label, "pattern": [{"ORTH": word}]}])
    train = first_docs(nlp, "train", 16)
    gold = [doc.to_bytes() for doc in train]
    tiny_fit(nlp, train)
    assert {doc[sent.start - 1].text for doc in inputs for sent in list(doc.sents)[1:]} == {"the"}
    assert {ent.label_ for doc in inputs for ent in doc.ents} == {"X"}
    assert [doc.to_bytes() for doc in train] == gold


def test_data_in_any_form_gives_the_same_model(tmp_path):
    docs = first_docs(spacy.blank("xx"), "train", 4)
    DocBin(docs=docs).to_disk(tmp_path / "train.spacy")
    examples = [Example(doc, doc) for doc in docs]
    results = []
    for data in [docs, iter(docs), examples, DocBin(docs=docs), tmp_path, str(tmp_path)]:
        nlp = tiny_nlp()
        tiny_fit(nlp, data, docs, overrides=ONE_STEP)
        results.append(weights(nlp))
    assert all(result == results[0] for result in results)


def test_lost_entities_are_reported_in_every_training(caplog):
    nlp = tiny_nlp()
    gold = Doc(nlp.vocab, ["Oslo", "bound", "Rome"], [False, True, False])
    gold.ents = [Span(gold, 0, 1, "LOC"), Span(gold, 2, 3, "LOC")]
    examples = [Example(nlp.make_doc(gold.text), gold)]
    for _ in ["new", "trained"]:
        caplog.clear()
        tiny_fit(nlp, examples, examples, overrides=ONE_STEP)
        assert caplog.text.count("1 of 2 ") == 1


def test_held_out_documents_are_not_trained_on(inputs):
    nlp = tiny_nlp()
    docs = first_docs(nlp, "train", 20)
    one_epoch = {"training.max_epochs": 1, "training.max_steps": 99}
    fit(nlp, docs, overrides=SCHEDULE | one_epoch | {"corpora.train.augmenter": None})
    assert len(inputs) == 18


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"train": ["Some text"]}, TypeError, r"train\[0\] is a str"),
        ({"train": []}, ValueError, "train data has no entities"),
        ({"dev": [spacy.blank("xx")("Some text")]}, ValueError, "dev data has no entities"),
        ({"component": "ner"}, ValueError, "no nsr_ner called 'ner'"),
        ({"config": "nsrr"}, ValueError, "no config 'nsrr'"),
        ({"resume": True}, ValueError, "needs the folder"),
        ({"overrides": {"training.max_step": 1}}, ValueError, "max_step"),
        ({"overrides": {"training.eval_frequency": 0}}, ValueError, "eval_frequency' is 0"),
        ({"overrides": {"training.frozen_components": ["nsr_ner"]}}, ValueError, "Take it out"),
        ({"overrides": {"components.nsr_ner.overwrite": True}}, ValueError, "no effect"),
    ],
)
def test_bad_arguments_are_refused_before_anything_changes(options, error, message):
    nlp = tiny_nlp()
    with pytest.raises(error, match=message):
        tiny_fit(nlp, **options)
    assert not nlp.get_pipe("nsr_ner").labels


def test_pipelines_that_cannot_be_trained():
    with pytest.raises(ValueError, match="add_pipe"):
        tiny_fit(spacy.blank("xx"))
    nlp = listening_nlp()
    with nlp.select_pipes(disable="tok2vec"), pytest.raises(ValueError, match="Add or enable"):
        tiny_fit(nlp)
    with nlp.select_pipes(disable="nsr_ner"), pytest.raises(ValueError, match="enable_pipe"):
        tiny_fit(nlp)
    nlp.add_pipe("tagger", first=True)
    with pytest.raises(ValueError, match="'tagger' has no weights"):
        tiny_fit(nlp)


def test_a_batcher_that_drops_everything_is_an_error():
    overrides = {"training.batcher.size": 2, "training.batcher.discard_oversize": True}
    with pytest.raises(ValueError, match="discard_oversize"):
        tiny_fit(tiny_nlp(), overrides=overrides | {"training.max_epochs": 0})
