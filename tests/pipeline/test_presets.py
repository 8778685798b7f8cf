import pickle

import pytest
import spacy
from spacy.tokens import Span

from spacy_nsr.corpus.examples import make_examples
from tests.support import TINY, make_doc, spans, tiny_nlp, train

DECODERS = ["spacy_nsr.MapDecoder.v1", "spacy_nsr.GibbsDecoder.v1"]
LABELS = ["PER", "ORG", "LOC"]
AMBIGUOUS = "Opinions on Torvin remain divided . There were more questions about Torvin yesterday ."
CLEAR = "Mr Torvin said that the plan was ready ."


def with_presets(nlp, text, presets=(), blocked=()):
    doc = nlp.make_doc(text)
    ents = [Span(doc, *preset) for preset in presets]
    doc.set_ents(ents, blocked=[doc[slice(*b)] for b in blocked], default="outside")
    return nlp(doc)


@pytest.fixture(params=DECODERS)
def decoder(request):
    return spacy.registry.resolve({"decoder": {"@misc": request.param}})["decoder"]


@pytest.fixture
def nlp(load_trained, decoder):
    nlp = load_trained()
    nlp.get_pipe("nsr_ner").decoder = decoder
    return nlp


@pytest.fixture(scope="module")
def undecided_nlp():
    """It has seen this wording with each label, so it knows only that the two mentions agree.

    In the sample corpus some sentence always gives the label, and its model guesses one boldly.
    """
    nlp = tiny_nlp()
    docs = [
        make_doc(nlp, AMBIGUOUS.replace("Torvin", f"{name}/B-{label}"))
        for name in ("Kelaford", "Jaseby", "Morrin", "Talvo")
        for label in LABELS
    ]
    train(nlp, list(make_examples(nlp, docs)), epochs=60, batch_size=len(docs))
    return nlp


@pytest.mark.filterwarnings("ignore:.*is not calibrated")
@pytest.mark.parametrize("label", LABELS)
def test_a_preset_settles_the_other_mention(undecided_nlp, decoder, label):
    undecided_nlp.get_pipe("nsr_ner").decoder = decoder
    preset, other = with_presets(undecided_nlp, AMBIGUOUS, [(2, 3, label)]).ents
    assert (preset.label_, preset._.nsr_confidence) == (label, None)
    assert (other.start, other.label_) == (11, label)
    assert other._.nsr_confidence > 0


@pytest.mark.parametrize("label", ["ORG", "NEVER_SEEN"])
@pytest.mark.parametrize("bounds", [(1, 2), (4, 9), (0, 14), (2, 4), (3, 4), (3, 5)])
def test_presets_stay_across_sentences_and_whitespace(nlp, label, bounds):
    doc = with_presets(nlp, AMBIGUOUS.replace("Torvin ", "Torvin\n", 1), [(*bounds, label)])
    assert (*bounds, label) in spans(doc)
    assert nlp.get_pipe("nsr_ner").labels == ("LOC", "ORG", "PER")


def test_a_preset_keeps_its_ids(nlp):
    doc = nlp.make_doc(CLEAR)
    doc.ents = [Span(doc, 5, 6, "ORG", kb_id="Q1", span_id="plan")]
    assert [(e.kb_id_, e.id_) for e in nlp(doc).ents] == [("", ""), ("Q1", "plan")]


def test_outside_does_not_bind_but_a_block_does(nlp):
    assert spans(with_presets(nlp, CLEAR)) == [(1, 2, "PER")]
    doc = with_presets(nlp, CLEAR, blocked=[(1, 2)])
    assert (doc[1].ent_iob_, doc[1].ent_type_) == ("B", "")
    assert doc.has_annotation("ENT_IOB", require_complete=True)


def test_a_name_holds_a_line_break_unless_that_is_blocked(nlp):
    text = "She works as an accountant at \n Jaseby\nHoldings \n ."
    assert [ent.text for ent in nlp(text).ents] == ["Jaseby\nHoldings"]
    assert not any("\n" in ent.text for ent in with_presets(nlp, text, blocked=[(8, 9)]).ents)


def test_overwrite_ignores_upstream_entities(load_trained):
    nlp = load_trained(overwrite=True)
    assert spans(with_presets(nlp, CLEAR, [(1, 3, "ORG"), (5, 6, "X")])) == [(1, 2, "PER")]


@pytest.fixture(scope="module")
def stock():
    """spaCy's `ner`, taught to guess wrongly in one sentence."""
    nlp = spacy.blank("en")
    nlp.add_pipe("ner")
    gold = make_doc(nlp, "Mr/B-X Torvin/I-X said/B-ORG that the plan/B-X was ready/B-X .")
    examples = list(make_examples(nlp, [gold] * 4))
    spacy.util.fix_random_seed(0)
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(15):
        nlp.update(examples, sgd=optimizer)
    assert spans(nlp(CLEAR)) == spans(gold)
    return nlp


@pytest.mark.parametrize("way", ["added after", "sourced", "added before", "loaded", "pickled"])
def test_the_guesses_of_ner_give_way_but_a_rulers_and_the_users_entities_bind(
    stock, load_trained, way, tmp_path
):
    ours, nlp = load_trained(), pickle.loads(pickle.dumps(stock))
    if way == "added before":
        ours.add_pipe("ner", source=nlp, first=True)
        nlp = ours
    elif way == "sourced":
        nlp.add_pipe("nsr_ner", source=ours)
    else:
        nlp.add_pipe("nsr_ner", config=TINY).from_bytes(ours.get_pipe("nsr_ner").to_bytes())
    if way == "loaded":
        nlp.to_disk(tmp_path)
        nlp = spacy.load(tmp_path)
    nlp = pickle.loads(pickle.dumps(nlp)) if way == "pickled" else nlp

    # Guesses stay where they have another label than ours, and overlap none of our entities.
    others = [(5, 6, "X"), (7, 8, "X")]
    assert spans(nlp(CLEAR)) == spans(next(nlp.pipe([CLEAR]))) == [(1, 2, "PER"), *others]
    assert [ent._.nsr_confidence is None for ent in nlp(CLEAR).ents] == [False, True, True]
    assert {(0, 2, "X"), (2, 3, "ORG")} < set(
        spans(with_presets(nlp, CLEAR, spans(stock(CLEAR))[:2]))
    )
    for place in {"before": "ner"}, {"after": "ner"}:
        ruler = nlp.add_pipe("entity_ruler", **place)
        ruler.add_patterns([{"label": "LOC", "pattern": "the"}])
        assert {(1, 2, "PER"), (4, 5, "LOC")} < set(spans(nlp(CLEAR)))
        nlp.remove_pipe("entity_ruler")


def test_our_own_guesses_do_not_bind_until_someone_relabels_them(load_trained):
    nlp, doc = load_trained(), load_trained()(CLEAR)
    expected = doc.ents[0]._.nsr_confidence
    assert nlp(doc).ents[0]._.nsr_confidence == expected
    assert not load_trained(min_confidence=1.0)(doc).ents
    doc.ents = [Span(nlp(doc), 1, 2, "LOC")]
    assert spans(load_trained(min_confidence=1.0)(doc)) == [(1, 2, "LOC")]
    doc = nlp(CLEAR)
    doc.ents = [Span(doc, 1, 2, "PER", kb_id="Q1")]
    assert [ent.kb_id_ for ent in nlp(doc).ents] == ["Q1"]
