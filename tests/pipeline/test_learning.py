from hashlib import sha256

import numpy as np
import pytest
import spacy
from spacy.training import Example

from spacy_nsr.corpus.examples import make_examples
from spacy_nsr.ml import model
from spacy_nsr.threads import limit_torch_threads
from tests.support import (
    TINY_ENCODER,
    TINY_HEADS,
    make_doc,
    sample_docs,
    sample_examples,
    spans,
    tiny_nlp,
    train,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*is not calibrated")

CHAIN = {"skip_edges": None, "objective": {"@misc": "spacy_nsr.ChainLikelihood.v1"}}


def ambiguous_recall(nlp):
    """Recall on test mentions whose sentence, less the name, occurs with several labels."""
    docs = sample_docs("train", nlp) + sample_docs("test", nlp)

    def frame(ent):
        return ent.doc[ent.sent.start : ent.start].text, ent.doc[ent.end : ent.sent.end].text

    labels = {}
    for ent in (ent for doc in docs for ent in doc.ents):
        labels.setdefault(frame(ent), set()).add(ent.label_)
    right = []
    for example in sample_examples("test", nlp):
        found = spans(nlp(example.predicted))
        ambiguous = [ent for ent in example.reference.ents if len(labels[frame(ent)]) == 3]
        right += [(ent.start, ent.end, ent.label_) in found for ent in ambiguous]
    assert len(right) > 100
    return sum(right) / len(right)


def test_skip_edges_settle_mentions_that_a_chain_of_the_same_size_cannot(trained_nlp, load_trained):
    # With no topic, which would also carry a little from one sentence to another.
    chain = tiny_nlp(**CHAIN, model={**TINY_HEADS, "tok2vec": {**TINY_ENCODER, "topic_width": 0}})
    train(chain, sample_examples("train", chain), epochs=12)
    assert chain.evaluate(sample_examples("test", chain))["ents_f"] > 0.6
    assert ambiguous_recall(chain) < 0.5
    # Trained on given sentences alone, neither takes a guessed start for less.
    for nlp in chain, trained_nlp:
        for example in sample_examples("test", nlp):
            assert spans(nlp(example.text)) == spans(nlp(example.predicted))
    assert ambiguous_recall(trained_nlp) > 0.85
    unlinked = load_trained()
    unlinked.get_pipe("nsr_ner").skip_edges = None
    assert ambiguous_recall(unlinked) < 0.6


@pytest.mark.parametrize("settings", [{}, CHAIN], ids=["sample rank", "likelihood"])
def test_awkward_docs_are_learnt(settings):
    nlp = tiny_nlp(**settings)
    docs = [
        make_doc(nlp, "We met Ann/B-PER \n/I-PER Lee/I-PER today"),
        make_doc(nlp, "Oslo/B-LOC"),
        make_doc(nlp, "nothing here"),
        make_doc(nlp, "\n"),
        make_doc(nlp, ""),
    ]
    # No legal labelling would exist if the sentence start were kept inside the entity.
    split = make_doc(nlp, "in St/B-LOC Ives/I-LOC", sent_starts=[True, False, True])
    train(nlp, list(make_examples(nlp, [*docs, split])), epochs=40, batch_size=2)
    for example in make_examples(nlp, docs):
        assert spans(nlp(example.predicted)) == spans(example.reference)


@pytest.mark.parametrize("settings", [{}, CHAIN], ids=["sample rank", "likelihood"])
def test_unknown_tokens_are_not_taught_as_outside(settings):
    nlp = tiny_nlp(**settings)
    docs = [make_doc(nlp, "we saw Oslo/B-LOC")] + [make_doc(nlp, "we saw Oslo/-")] * 7
    train(nlp, list(make_examples(nlp, docs)), epochs=20)
    assert spans(nlp("we saw Oslo")) == [(2, 3, "LOC")]


def weights_after_an_epoch(seed, n_threads):
    nlp = tiny_nlp(n_threads=n_threads)
    train(nlp, sample_examples("dev", nlp)[:12], epochs=1, seed=seed)
    return sha256(nlp.get_pipe("nsr_ner").model.to_bytes()).hexdigest()


@pytest.mark.parametrize("n_threads", [1, 2])
def test_the_same_seed_and_threads_give_the_same_weights(n_threads):
    first, again, other = (weights_after_an_epoch(seed, n_threads) for seed in (1, 1, 2))
    assert first == again != other


def test_the_samplers_threads_do_not_change_the_weights(monkeypatch):
    # PyTorch's do: it splits a sum among them, which changes the rounding.
    monkeypatch.setattr(model, "limit_torch_threads", lambda _: limit_torch_threads(1))
    assert weights_after_an_epoch(1, n_threads=1) == weights_after_an_epoch(1, n_threads=2)


@pytest.mark.filterwarnings("ignore:.*several windows")
def test_training_works_through_windows(monkeypatch):
    monkeypatch.setattr(model, "MAX_WINDOW_EDGES", 30)
    nlp = tiny_nlp()
    train(nlp, sample_examples("train", nlp), epochs=12)
    assert nlp.evaluate(sample_examples("dev", nlp))["ents_f"] > 0.6


def test_a_new_label_keeps_what_the_model_knew_and_can_be_learnt(load_trained):
    nlp = load_trained()
    texts = [doc.text for doc in sample_docs("test", nlp)]
    before = [spans(doc) for doc in nlp.pipe(texts)]
    pipe = nlp.get_pipe("nsr_ner")
    assert (pipe.add_label("DAY"), pipe.add_label("DAY")) == (1, 0)
    assert [spans(doc) for doc in nlp.pipe(texts)] == before
    new = list(make_examples(nlp, [make_doc(nlp, "It rained on Monday/B-DAY .")] * 10))
    train(nlp, new + sample_examples("dev", nlp), epochs=4, initialize=False)
    reloaded = tiny_nlp().from_bytes(nlp.to_bytes())
    assert spans(reloaded("It rained on Monday .")) == [(3, 4, "DAY")]


def test_update_only_gathers_gradients_without_an_optimizer(load_trained):
    nlp = load_trained()
    pipe = nlp.get_pipe("nsr_ner")
    heads = pipe.model.get_ref("heads").shims[0]
    before = heads.to_bytes()
    assert pipe.update([]) == {"nsr_ner": 0.0}
    wrong = Example(nlp.make_doc("They live here"), make_doc(nlp, "They/B-LOC live here"))
    assert pipe.update([wrong])["nsr_ner"] > 0
    assert heads.to_bytes() == before
    pipe.learnt = pipe.learnt.with_calibration([1, 0, 0, 0])
    pipe.finish_update(pipe.create_optimizer())
    assert heads.to_bytes() != before and pipe.learnt.calibration is None


def test_get_loss_gives_the_gradient_of_its_loss():
    nlp = tiny_nlp(**CHAIN)
    examples, pipe = sample_examples("dev", nlp)[:2], nlp.get_pipe("nsr_ner")
    train(nlp, examples, epochs=2)
    scores = pipe.model.predict([example.predicted for example in examples])
    loss, gradient = pipe.get_loss(examples, scores)
    pairs = [(scores.unary, gradient.unary), (scores.tables["chain"], gradient.tables["chain"])]
    for array, d_array in pairs:
        norm = np.linalg.norm(d_array)
        array -= 0.02 * d_array / norm
        lower, _ = pipe.get_loss(examples, scores)
        assert (loss - lower) / 0.02 == pytest.approx(norm, rel=0.05)
        loss = lower


def test_a_thousand_labels_are_learnt_from_and_more_are_refused():
    nlp = tiny_nlp()
    pipe = nlp.get_pipe("nsr_ner")
    pipe.add_labels(f"T{k}" for k in range(1000))
    train(nlp, list(make_examples(nlp, [make_doc(nlp, "in Oslo/B-T777 or Oslo/B-T777")])), 40)
    assert spans(nlp("in Oslo or Oslo")) == [(1, 2, "T777"), (3, 4, "T777")]
    with pytest.raises(ValueError, match=r"1,001 labels.*limit is 1,000.*wrong column"):
        pipe.add_label("MORE")
    assert len(pipe.labels) == 1000


def test_dense_tables_have_a_lower_limit_and_point_to_typed_ones():
    nlp = tiny_nlp(model={"@architectures": "spacy_nsr.SkipChain.v1"})
    gold = make_doc(nlp, " ".join(f"w/B-T{k}" for k in range(500)))
    with pytest.raises(ValueError, match=r"500 labels.*SkipChain\.v2"):
        nlp.initialize(lambda: list(make_examples(nlp, [gold])))


def test_an_untrained_component_says_how_to_train_it():
    nlp = spacy.blank("en")
    nlp.add_pipe("nsr_ner")
    with pytest.raises(ValueError, match=r"not been trained.*spacy_nsr\.fit"):
        nlp("Hello")
    nlp.initialize()
    with pytest.raises(ValueError, match="not been trained"):
        nlp("Hello")


@pytest.mark.parametrize("settings", [{}, CHAIN], ids=["sample rank", "likelihood"])
def test_an_entity_can_cross_a_guessed_sentence_start_but_not_one_that_the_doc_has(settings):
    nlp = tiny_nlp(**settings)
    firms = [f"{name}/B-ORG Pvt/I-ORG ./I-ORG Ltd/I-ORG" for name in ("Ashby", "Korvane", "Dell")]
    docs = [make_doc(nlp, f"We paid {firm} today . Then we left") for firm in firms]
    train(nlp, list(make_examples(nlp, docs)), epochs=40)
    doc = nlp.make_doc(docs[0].text)
    assert spans(nlp(doc.text)) == [(2, 6, "ORG")]
    doc[5].is_sent_start = True
    assert not any(start < 5 < end for start, end, _ in spans(nlp(doc)))
