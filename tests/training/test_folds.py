"""Little data, from trained weights: cross-validated, and then all trained on."""

import json
import random
from unittest import mock

import pytest
import spacy

from spacy_nsr import fit
from spacy_nsr.corpus.copies import with_swapped_names
from spacy_nsr.training import fitting, plan
from spacy_nsr.training.loop import Run
from spacy_nsr.training.trials import Trials
from tests.training.test_start import OTHER_NAMES, default_nlp
from tests.training.tiny import SCHEDULE, first_docs, relabelled, tiny_fit, tiny_nlp, weights


def learn(start, **options):
    nlp = default_nlp()
    train = relabelled(nlp, "train", 16, OTHER_NAMES)
    return nlp, train, fit(nlp, train, start_from=start, overrides=SCHEDULE, **options)


def test_each_document_is_held_out_once_and_the_last_run_has_all(trained_nlp, monkeypatch, capsys):
    seen, run, train = [], Trials.run, Run.train

    def note(function):
        def noting(self, *arguments):
            examples = next(each for each in arguments if isinstance(each, list))
            seen.append({example.reference.text for example in examples})
            return function(self, *arguments)

        return noting

    monkeypatch.setattr(Trials, "run", note(run))
    monkeypatch.setattr(Run, "train", note(train))
    nlp, docs, scores = learn(trained_nlp)
    texts, (*folds, last) = {doc.text for doc in docs}, seen
    assert sorted(text for fold in folds for text in texts - fold) == sorted(texts)
    assert len(folds) == 4 and texts < last
    assert nlp.get_pipe("nsr_ner").learnt.calibration
    n_entities = sum(len(doc.ents) for doc in docs)
    said = capsys.readouterr().err
    assert f"F1 {100 * scores['ents_f']:.2f} in cross-validation" in said
    assert f"from {n_entities} entities in 16 documents" in said


def test_the_length_is_one_of_three_unless_the_user_set_it(trained_nlp, monkeypatch):
    monkeypatch.setattr(plan, "_STEPS_PER_ROOT", 0)
    monkeypatch.setattr(plan, "_FEWEST_STEPS", 50)
    small = {"training.batcher.size": 50}
    lengths = []
    for overrides in small, small | {"training.max_steps": 2}:
        nlp = default_nlp()
        fit(nlp, first_docs(nlp, "train", 6), start_from=trained_nlp, overrides=overrides)
        lengths.append(nlp.config["training"]["max_steps"])
    assert lengths[0] in (16, 33, 50) and lengths[1] == 2


def test_a_resumed_run_needs_no_folds_again(trained_nlp, tmp_path, monkeypatch):
    unbroken, _, scores = learn(trained_nlp)

    def fail(run, at, epoch):
        if at == 3:
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Run, "_before_update", fail)
        learn(trained_nlp, output=tmp_path)
    monkeypatch.delattr(fitting, "cross_validate")
    resumed, _, again = learn(trained_nlp, output=tmp_path, resume=True)
    assert weights(resumed) == weights(unbroken) == weights(spacy.load(tmp_path / "model-best"))
    assert again == scores


def test_a_swapped_copy_changes_names_alone_and_alike_in_all_mentions():
    random.seed(0)
    docs = first_docs(spacy.blank("xx"), "train", 20)
    names, n_changed = {(ent.label_, ent.text) for doc in docs for ent in doc.ents}, 0
    for doc, copy in zip(docs, with_swapped_names(docs), strict=True):
        pairs = {
            (a.label_, a.text, b.label_, b.text) for a, b in zip(doc.ents, copy.ents, strict=True)
        }
        assert len(pairs) == len({pair[:2] for pair in pairs})
        assert all(old == new and (new, text) in names for old, _, new, text in pairs)
        assert [t.text for t in doc if not t.ent_type] == [t.text for t in copy if not t.ent_type]
        assert len(list(doc.sents)) == len(list(copy.sents))
        n_changed += sum(pair[1] != pair[3] for pair in pairs)
    assert n_changed > len(docs)


def test_a_finished_run_can_be_given_more_steps(trained_nlp, tmp_path):
    learn(trained_nlp, output=tmp_path)
    train = relabelled(nlp := default_nlp(), "train", 16, OTHER_NAMES)
    longer = SCHEDULE | {"training.max_steps": 20}
    with pytest.warns(UserWarning, match="changed settings"):
        fit(nlp, train, start_from=trained_nlp, overrides=longer, output=tmp_path, resume=True)
    assert json.loads((tmp_path / "curve.json").read_text())[-1]["step"] == 20


def test_a_forced_run_that_is_stopped_in_its_folds_is_the_one_to_resume(
    trained_nlp, tmp_path, monkeypatch
):
    tiny_fit(tiny_nlp(), output=tmp_path)
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(fitting, "cross_validate", mock.Mock(side_effect=MemoryError))
        learn(trained_nlp, output=tmp_path, force=True)
    resumed, _, _ = learn(trained_nlp, output=tmp_path, resume=True)
    assert weights(resumed) == weights(spacy.load(tmp_path / "model-best"))
