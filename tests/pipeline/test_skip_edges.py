import random
import zipfile
from itertools import combinations

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc
from spacy.util import registry

from spacy_nsr import read_conll
from spacy_nsr.pipeline.skip_edges import (
    all_pairs,
    checked_edges,
    link,
    next_mentions,
    rare_repeats,
    repeats,
)
from spacy_nsr.text import Tokens
from tests.support import make_doc, sample_examples, tiny_nlp, train

NLP = spacy.blank("en")


def edges(rule, doc):
    return sorted(map(tuple, rule(doc).tolist()))


@pytest.mark.parametrize("ignore_case", [False, True])
@pytest.mark.parametrize("length", [0, 1, 60])
def test_rules_match_their_plain_definitions(ignore_case, length):
    words = random.Random(0).choices(["Japan", "JAPAN", "japan", "Élan", "A", "3"], k=length)
    keys = [(w.lower() if ignore_case else w) if w[0].isupper() else None for w in words]
    pairs = [(i, j) for i, j in combinations(range(length), 2) if keys[i] and keys[i] == keys[j]]
    doc = Doc(NLP.vocab, words=words)
    assert edges(all_pairs(ignore_case), doc) == pairs
    near = [(i, j) for i, j in pairs if keys[i:j].count(keys[i]) <= 2]
    assert edges(next_mentions(2, ignore_case), doc) == near


def test_the_default_links_all_words_but_stop_words_in_lower_case():
    doc = make_doc(NLP, "the Such 3 , the such SUCH 3 , 東京 दिल्ली acid 東京 दिल्ली Acid")
    assert edges(repeats(), doc) == [(1, 6), (9, 12), (10, 13), (11, 14)]
    assert edges(repeats(ignore_case=False), doc) == [(9, 12), (10, 13)]
    assert edges(repeats(n=1), make_doc(NLP, "acid acid acid")) == [(0, 1), (1, 2)]


@pytest.mark.parametrize("rule", [repeats(2), next_mentions(), all_pairs(), rare_repeats()])
def test_docs_that_are_linked_together_get_their_own_edges(rule):
    rng, words = random.Random(0), ["Japan", "JAPAN", "acid", "the", "3"]
    tokens = Tokens([Doc(NLP.vocab, words=rng.choices(words, k=n)) for n in (9, 0, 1, 90, 1, 4)])
    np.testing.assert_array_equal(link(rule, tokens), link(lambda doc: rule(doc), tokens))


def test_rare_repeats_need_no_capitals():
    doc = make_doc(NLP, "the such , the Such , 東京 दिल्ली 東京 दिल्ली " + "often " * 30)
    assert edges(rare_repeats(), doc) == [(6, 8), (7, 9)]  # "such" is a stop word
    assert edges(rare_repeats(), make_doc(NLP, "acme sued ACME")) == [(0, 2)]
    assert edges(rare_repeats(), NLP("")) == []


def test_all_pairs_refuses_a_doc_past_its_limit_and_the_default_stays_linear():
    doc = Doc(NLP.vocab, words=["Acme"] * 10_000)
    with pytest.raises(ValueError, match=r"49,995,000 skip edges.*skip_edges\.max_edges"):
        all_pairs()(doc)
    assert len(next_mentions(4)(doc)) == 4 * 10_000 - 10


@pytest.mark.parametrize("wrong", [[[0, 0]], [[0, 3]], [[-1, 1]], [0, 1], [[0.0, 1.0]], None])
def test_a_users_faulty_rule_is_named(wrong):
    with pytest.raises(ValueError, match="skip_edges rule gave"):
        checked_edges(lambda doc: wrong, NLP("a b c"))


def test_a_users_own_rule_shapes_the_graph():
    registry.misc.register("tests.Ends.v1", func=lambda: lambda doc: [(len(doc) - 1, 0)])
    nlp = tiny_nlp(skip_edges={"@misc": "tests.Ends.v1"})
    train(nlp, sample_examples("dev", nlp)[:2], epochs=1)
    graph = nlp.get_pipe("nsr_ner").factor_graph(nlp.make_doc("one two three"))
    np.testing.assert_array_equal(graph.edges, [[0, 1], [1, 2], [0, 2]])


@pytest.mark.filterwarnings("ignore::spacy_nsr.corpus.CorpusWarning")
@pytest.mark.parametrize(
    ("name", "pairs"),
    [
        ("conll03-en/eng.train", 29_309),  # the paper's Table 1
        ("conll03-en/eng.testa", 8_100),
        ("conll03-en/eng.testb", 7_062),
        ("conll2002/ned.train", 44_309),  # the paper's Table 1
        ("conll2002/ned.testa", 5_096),
        ("conll2002/ned.testb", 8_770),
        ("conll2002/esp.train", 2_353_631),
        ("wikigold/wikigold.conll.txt", 9_968),
        ("sec-filings/FIN5.txt", 161_528),
    ],
)
def test_all_pairs_counts_on_real_corpora(corpora, tmp_path, name, pairs):
    path = corpora / name
    if name.startswith("conll2002"):
        with zipfile.ZipFile(corpora / "conll02/conll2002.zip") as archive:
            path = archive.extract(name, tmp_path)
    rule = all_pairs(max_edges=10**7)
    assert sum(len(rule(doc)) for doc in read_conll(path)) == pairs
