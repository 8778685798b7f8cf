"""The real Flair library, on tiny language models. `make test-flair` installs it."""

import shutil

import numpy as np
import pytest
import spacy
import torch

from spacy_nsr.cli import app
from spacy_nsr.evaluation import evaluate
from spacy_nsr.ml.flair import build_flair
from spacy_nsr.ml.paper_encoder import build_paper_encoder
from tests.support import SAMPLE, sample_docs

flair = pytest.importorskip("flair", reason="needs the flair extra: run `make test-flair`")

WIDTH = 24
SMALL_HEADS = "transition_width=0", "skip_width=32"


def train_language_model(text, is_forward):
    characters = flair.data.Dictionary()
    for character in sorted(set(text)):
        characters.add_item(character)
    codes = torch.tensor(characters.get_idx_for_items(list(text[:: 1 if is_forward else -1])))
    model = flair.models.LanguageModel(characters, is_forward, WIDTH, nlayers=1, embedding_size=8)
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.03), []
    for _ in range(40):
        runs = codes[torch.arange(21)[:, None] + torch.randint(len(codes) - 21, (16,))]
        scores, _, _ = model(runs[:-1], model.init_hidden(16))
        loss = torch.nn.functional.cross_entropy(scores.flatten(end_dim=1), runs[1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < 0.75 * losses[0]
    return model


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    torch.manual_seed(0)
    text = "\n".join(doc.text for doc in sample_docs("train", spacy.blank("en")))
    paths = [tmp_path_factory.mktemp("flair") / "model.pt" for _ in range(2)]
    for path, is_forward in zip(paths, (True, False), strict=True):
        train_language_model(text, is_forward).save(path)
    return list(map(str, paths))


def flairs_own(models, sentences):
    sentences = [flair.data.Sentence(words) for words in sentences]
    stack = [flair.embeddings.FlairEmbeddings(path) for path in models]
    for sentence in sentences:
        for model in stack:
            model.embed(sentence)
    rows = [[token.get_embedding([m.name]) for m in stack] for s in sentences for token in s]
    return np.array([torch.cat(row).numpy(force=True) for row in rows])


def test_each_word_gets_the_states_that_flair_gives_it_in_its_sentence(models):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    texts = "Kelaford won.\n\nZoë  lost 北京 \u200b twice.", "", " \n", "Go on. " * 40
    docs = list(nlp.pipe(texts))
    layer = build_flair(models).initialize()
    states = layer.predict(docs)
    assert [rows.shape for rows in states] == [(len(doc), 2 * WIDTH) for doc in docs]
    sentences = [[t.text for t in s if not t.is_space] for doc in docs for s in doc.sents]
    is_space = np.array([token.is_space for doc in docs for token in doc])
    expected = flairs_own(models, filter(None, sentences))
    np.testing.assert_allclose(np.concatenate(states)[~is_space], expected, atol=1e-5)
    assert not np.concatenate(states)[is_space].any()
    assert not layer.predict(docs[2:3])[0].any()


@pytest.mark.parametrize("pooling", ["min", "mean"])
def test_a_doc_is_pooled_as_flair_pools_the_first_batch_that_it_reads(models, pooling):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    earlier, doc = nlp.pipe(["Kelaford lost.", "Kelaford won. They left Kelaford. We won too."])
    encoder = build_paper_encoder(contextual=build_flair(models[:1]), pooling=pooling)
    _, states = encoder.initialize(X=[earlier]).layers[0].predict([earlier, doc])
    sentences = [flair.data.Sentence([token.text for token in sent]) for sent in doc.sents]
    flair.embeddings.PooledFlairEmbeddings(models[0], pooling=pooling).embed(sentences)
    expected = [token.embedding.numpy(force=True) for sent in sentences for token in sent]
    np.testing.assert_allclose(states, expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*is not calibrated")
def test_the_config_learns_and_its_pipeline_needs_no_language_model_files(models, tmp_path):
    copies = [shutil.copy(path, tmp_path / f"{k}.pt") for k, path in enumerate(models)]
    encoder = "--components.nsr_ner.model.tok2vec"
    command = ["train", str(SAMPLE / "train.conll"), f"--dev={SAMPLE / 'dev.conll'}"]
    command += ["--config=nsr_flair", f"--output={tmp_path / 'run'}", f"{encoder}.width=48"]
    command += [f'{encoder}.contextual.models=["{copies[0]}", "{copies[1]}"]']
    command += ["--training.max_steps=600", "--training.eval_frequency=600", f"{encoder}.depth=1"]
    command += [f"--components.nsr_ner.model.{head}" for head in SMALL_HEADS]
    # Tiny language models have no units to spare for dropout.
    command += ["--training.optimizer.learn_rate=0.003", "--training.dropout=0.0"]
    assert not app(command, standalone_mode=False)
    for path in copies:
        path.unlink()

    nlp = spacy.load(tmp_path / "run" / "model-best")
    assert evaluate(nlp, sample_docs("test", nlp)).overall.f1 > 0.6
    (layer,) = (node for node in nlp.get_pipe("nsr_ner").model.walk() if node.name == "flair")
    words = ["Shares", "in", "Kelaford", "rose"]
    (states,) = layer.predict([nlp.make_doc(" ".join(words))])
    np.testing.assert_allclose(states, flairs_own(models, [words]), atol=1e-5)


def test_one_name_is_not_taken_for_a_list_of_letters():
    with pytest.raises(ValueError, match="a list of the names or paths"):
        build_flair("news-forward")
