import numpy as np
import pytest
import spacy
from spacy.vectors import Vectors

from tests.support import (
    TINY_ENCODER,
    TINY_HEADS,
    sample_docs,
    sample_examples,
    spans,
    tiny_nlp,
    train,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*is not calibrated")

TEXT = sample_docs("dev", spacy.blank("en"))[0].text
CNN = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    "width": 32,
    "depth": 2,
    "embed_size": 500,
    "window_size": 1,
    "maxout_pieces": 2,
    "subword_features": True,
    "pretrained_vectors": None,
}
LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32}
POOLING = {"@layers": "reduce_mean.v1"}


@pytest.fixture(scope="module")
def transformer(tmp_path_factory):
    """The settings of a tiny BERT with random weights."""
    pytest.importorskip("spacy_transformers")
    import transformers

    folder = tmp_path_factory.mktemp("bert")
    letters = [chr(code) for code in range(33, 127)]
    words = sorted({t.text for e in sample_examples("dev", tiny_nlp()) for t in e.x if t.is_lower})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words, "Mr"]
    vocab = {p: i for i, p in enumerate(dict.fromkeys([*pieces, *(f"##{c}" for c in letters)]))}
    transformers.BertTokenizer(vocab=vocab, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(vocab), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    spans = {"@span_getters": "spacy-transformers.strided_spans.v1", "window": 48, "stride": 40}
    return {"name": str(folder), "get_spans": spans}


def build(kind, request):
    """A pipeline, and the name of its upstream encoder if it has one."""
    nlp, upstream = spacy.blank("en"), None
    if kind == "tok2vec inline":
        encoder = CNN
    elif kind.endswith("tok2vec listener"):
        ours = {"@architectures": "spacy_nsr.CharBiLSTM.v1", **TINY_ENCODER, "width": 32}
        upstream, encoder = "tok2vec", LISTENER
        nlp.add_pipe(upstream, config={"model": ours if kind.startswith("our") else CNN})
    elif kind == "transformer inline":
        name = "spacy-transformers.Tok2VecTransformer.v3"
        settings = request.getfixturevalue("transformer")
        encoder = {"@architectures": name, **settings, "tokenizer_config": {}, "pooling": POOLING}
    else:
        upstream = "transformer"
        nlp.add_pipe(upstream, config={"model": request.getfixturevalue("transformer")})
        encoder = {
            "@architectures": "spacy-transformers.TransformerListener.v1",
            "pooling": POOLING,
        }
    nlp.add_pipe("nsr_ner", config={"model": {**TINY_HEADS, "tok2vec": encoder}})
    return nlp, upstream


def trained(kind, request):
    nlp, upstream = build(kind, request)
    train(nlp, sample_examples("dev", nlp)[:4], epochs=40)
    return nlp, upstream


def weights(model):
    arrays = [node.get_param(name) for node in model.walk() for name in node.param_names]
    for shim in (shim for node in model.walk() for shim in node.shims):
        arrays += [p.detach().numpy() for p in getattr(shim, "module", shim._model).parameters()]
    return np.concatenate([array.ravel() for array in arrays])


LISTENERS = ["tok2vec listener", "our tok2vec listener", "transformer listener"]


@pytest.mark.parametrize("kind", ["tok2vec inline", "transformer inline", *LISTENERS])
def test_gradients_reach_the_encoder_and_the_result_is_saved(kind, request, tmp_path):
    nlp, upstream = build(kind, request)
    examples = sample_examples("dev", nlp)[:3]
    examples.append(spacy.training.Example(nlp.make_doc(""), nlp.make_doc("")))
    nlp.initialize(lambda: examples)
    encoder = nlp.get_pipe(upstream).model if upstream else nlp.get_pipe("nsr_ner").model.layers[0]
    before = weights(encoder)
    losses = train(nlp, examples, epochs=40, initialize=False)
    assert losses[-1] < losses[0] / 2
    assert np.abs(weights(encoder) - before).max() > 0.05  # more than weight decay moves
    nlp.to_disk(tmp_path)
    texts = [TEXT, "", "\n"]
    expected = [spans(doc) for doc in nlp.pipe(texts)]
    assert expected[0]
    assert [spans(doc) for doc in spacy.load(tmp_path).pipe(texts)] == expected


@pytest.mark.parametrize("kind", LISTENERS)
def test_a_listener_needs_its_upstream_until_that_is_replaced(kind, request, tmp_path):
    nlp, upstream = trained(kind, request)
    expected = spans(nlp(TEXT))
    with nlp.select_pipes(disable=upstream), pytest.raises(ValueError, match="listens to an up"):
        nlp(TEXT)
    nlp.to_disk(tmp_path / "source")
    block = {"source": str(tmp_path / "source"), "replace_listeners": ["model.tok2vec"]}
    config = {"nlp": {"lang": "en", "pipeline": ["nsr_ner"]}, "components": {"nsr_ner": block}}
    spacy.util.load_model_from_config(config, auto_fill=True).to_disk(tmp_path / "alone")
    assert spans(spacy.load(tmp_path / "alone")(TEXT)) == expected != []


def test_a_text_with_no_word_pieces_has_no_entities_and_is_no_error(request):
    nlp, _ = trained("transformer listener", request)
    docs = list(nlp.pipe(["\u200b", "\ufeff", TEXT, "\ufffd", "\u00ad"]))
    assert [bool(doc.ents) for doc in docs] == [False, False, True, False, False]
    assert not nlp("\u200b").ents


def test_a_frozen_upstream_encoder_stays_as_it_is(request, tmp_path):
    trained("tok2vec listener", request)[0].to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    before, head = nlp.get_pipe("tok2vec").model.to_bytes(), weights(nlp.get_pipe("nsr_ner").model)
    nlp.update(sample_examples("test", nlp), exclude=["tok2vec"], annotates=["tok2vec"])
    assert nlp.get_pipe("tok2vec").model.to_bytes() == before
    assert (weights(nlp.get_pipe("nsr_ner").model) != head).any()


def with_vectors(nlp, seed):
    for word in ("said", "plan", "ready"):
        nlp.vocab.set_vector(word, np.random.default_rng(seed).normal(size=8).astype("f"))
    return nlp


@pytest.mark.filterwarnings(r"ignore:\[W113\]")
@pytest.mark.parametrize("encoder", [TINY_ENCODER, {**CNN, "pretrained_vectors": True}])
def test_a_sourced_component_needs_its_vectors(encoder, tmp_path):
    source = with_vectors(tiny_nlp(model={**TINY_HEADS, "tok2vec": encoder}), seed=0)
    train(source, sample_examples("dev", source)[:2], epochs=30)
    source.to_disk(tmp_path)

    def run_in(nlp):
        nlp.add_pipe("nsr_ner", source=spacy.load(tmp_path))
        return spans(nlp(TEXT))

    assert run_in(with_vectors(spacy.blank("en"), seed=0)) == spans(source(TEXT)) != []
    with pytest.raises(ValueError, match=r"trained with static vectors.*different ones"):
        run_in(with_vectors(spacy.blank("en"), seed=1))
    with pytest.raises(ValueError, match=r"trained with static vectors.*has none"):
        run_in(spacy.blank("en"))


@pytest.mark.filterwarnings(r"ignore:\[W113\]")
@pytest.mark.parametrize("encoder", [TINY_ENCODER, {**CNN, "pretrained_vectors": True}])
def test_docs_from_a_vocab_without_vectors_are_read_with_the_pipelines(encoder):
    nlp = with_vectors(tiny_nlp(model={**TINY_HEADS, "tok2vec": encoder}), seed=0)
    train(nlp, sample_examples("dev", nlp)[:8], epochs=10)
    assert spans(nlp(spacy.blank("en")(TEXT))) == spans(nlp(TEXT)) != []


def test_a_change_in_any_row_of_the_vectors_is_refused(tmp_path):
    nlp, rng = tiny_nlp(), np.random.default_rng(0)
    keys, data = [f"w{k}" for k in range(1000)], rng.normal(size=(1000, 4)).astype("f")
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, keys=keys)
    train(nlp, sample_examples("dev", nlp)[:1], epochs=1)
    data[501, 2] = 0
    nlp.to_disk(tmp_path)
    with pytest.raises(ValueError, match="different ones"):
        spacy.load(tmp_path)(TEXT)


def test_a_model_trained_without_vectors_ignores_them(trained_nlp, load_trained):
    nlp = with_vectors(spacy.blank("en"), seed=0)
    nlp.add_pipe("nsr_ner", source=load_trained())
    assert spans(nlp(TEXT)) == spans(trained_nlp(TEXT)) != []


@pytest.mark.filterwarnings(r"ignore:\[W113\]")
def test_vectors_that_gain_rows_are_the_same_vectors():
    nlp = with_vectors(tiny_nlp(), seed=0)
    train(nlp, sample_examples("dev", nlp)[:2], epochs=30)
    expected, rows = spans(nlp(TEXT)), nlp.vocab.vectors.shape[0]
    for k in range(2 * rows):
        doc = nlp.make_doc(f"said plan{k}")
        with doc.retokenize() as retokenizer:
            retokenizer.merge(doc[:])
    assert nlp.vocab.vectors.shape[0] > rows
    assert spans(nlp(TEXT)) == expected != []
