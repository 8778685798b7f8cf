"""en_nsr and xx_nsr, the models that come with the package."""

import json

import numpy as np
import pytest
import spacy
from spacy.training import Example

import spacy_nsr
from scripts.ready.students import credits
from spacy_nsr.pretrained import NAMES, locate
from tests.pipeline.test_engine_in_use import output
from tests.support import ROOT

TEXT = "Maria Okafor joined Siemens in Lagos on Monday. Okafor will earn $2 million."
PRETRAINED = {"pretrained": "en_nsr"}


@pytest.fixture(scope="module")
def ready():
    return spacy_nsr.load("en_nsr")


def entities(doc):
    return [(ent.text, ent.label_) for ent in doc.ents]


@pytest.mark.filterwarnings("error")
def test_it_finds_entities_with_a_calibrated_confidence(ready):
    doc = ready(TEXT)
    assert entities(doc) == [
        ("Maria Okafor", "PERSON"),
        ("Siemens", "ORG"),
        ("Lagos", "GPE"),
        ("Monday", "DATE"),
        ("Okafor", "PERSON"),
        ("$2 million", "MONEY"),
    ]
    assert all(0.5 < ent._.nsr_confidence < 1 for ent in doc.ents)
    assert len(ready.get_pipe("nsr_ner").labels) == 18


@pytest.mark.parametrize("recase", [str.lower, str.upper, str.title])
def test_it_copes_with_another_case(ready, recase):
    found = entities(ready(recase("Maria Okafor flew to Lagos for a meeting with Microsoft")))
    names = map(recase, ["Maria Okafor", "Lagos", "Microsoft"])
    assert found == list(zip(names, ["PERSON", "GPE", "ORG"], strict=True))


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\t"])
def test_it_parts_the_names_of_a_list(ready, separator):
    names = ["Maria Okafor", "John Whitfield", "Priya Raman", "Tomas Lindqvist"]
    assert entities(ready(separator.join(names))) == [(name, "PERSON") for name in names]


def test_it_parts_the_names_of_a_headline(ready):
    found = entities(ready("Apple Sues Samsung Over Patents"))
    assert found == [("Apple", "ORG"), ("Samsung", "ORG")]


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_it_parts_the_cells_of_a_table(ready, separator):
    rows = [("Siemens", "120", "45"), ("Toyota", "98", "31"), ("Nestle", "77", "12")]
    found = entities(ready("\n".join(map(separator.join, rows))))
    labels = "ORG", "CARDINAL", "CARDINAL"
    assert found == [cell for row in rows for cell in zip(row, labels, strict=True)]


def test_it_sets_sentences(ready):
    assert [sentence.text for sentence in ready("Ana left. Bo stayed.").sents] == [
        "Ana left.",
        "Bo stayed.",
    ]


@pytest.mark.parametrize("version", [2, 3])
def test_a_saved_pipeline_is_untouched_by_a_change_of_the_shipped_model(
    ready, version, tmp_path, monkeypatch
):
    nlp = spacy.blank("en")
    nlp.add_pipe("nsr_ner", config=PRETRAINED)
    nlp.to_disk(tmp_path)
    other = ROOT / "tests" / "saved" / f"format-{version}"
    monkeypatch.setattr("spacy_nsr.pipeline.factory.locate", lambda _: other)
    assert len(spacy.blank("en").add_pipe("nsr_ner", config=PRETRAINED).labels) == 3
    loaded = spacy.load(tmp_path)
    assert output([loaded(TEXT)]) == output([ready(TEXT)])
    assert loaded.get_pipe("nsr_ner").to_bytes(exclude=["vocab"]) == (
        nlp.get_pipe("nsr_ner").to_bytes(exclude=["vocab"])
    )


def test_both_and_the_table_of_pieces_take_under_30_megabytes():
    assert sum(path.stat().st_size for path in locate("en_nsr").parent.rglob("*")) < 30e6


@pytest.mark.parametrize("name", NAMES)
def test_its_meta_credits_the_sources_and_says_who_labelled_them(name):
    meta = json.loads((locate(name) / "meta.json").read_bytes())
    assert meta["sources"] == [credit._asdict() for credit in credits(name[:2])]
    assert "model-labelled" in meta["description"]
    assert meta["scores_by_corpus"] and meta["weak_spots"]
    card = " ".join((ROOT / "docs" / "ready-models.md").read_text(encoding="utf8").split())
    assert all(source["name"].split(":")[0] in card for source in meta["sources"])


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("Peter Such took two wickets. Such was delighted.", ["Peter Such", "Such"]),
        ("Such delays are rare.", []),
        ("<td>Edwin Marlowe</td><td>42</td>", ["Edwin Marlowe"]),
        ("Dear Nkechi,\n\nIt is done.\n\nRegards,\nTobias Wren", ["Nkechi", "Tobias Wren"]),
        ("We met Ma\xadri\xadanne \uff2f\uff4b\uff41\uff46\uff4f\uff52.", None),
    ],
)
def test_it_finds_people_in_text_as_it_comes(ready, text, people):
    found = [ent.text for ent in ready(text).ents if ent.label_ == "PERSON"]
    assert found == ([text[7:-1]] if people is None else people)


def test_a_name_crosses_the_stop_of_a_legal_form(ready):
    assert entities(ready("Korvane Pty. Ltd. has signed.")) == [("Korvane Pty. Ltd.", "ORG")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("lang", "text", "names"),
    [
        (
            "de",
            "Gestern sprach Petra Lindner in Hamburg mit Siemens.",
            "Petra Lindner|Hamburg|Siemens",
        ),
        (
            "nl",
            "Volgens Joost Verbeek opent Philips een kantoor in Gent.",
            "Joost Verbeek|Philips|Gent",
        ),
        ("fr", "Claire Dubois travaille chez Renault à Lyon.", "Claire Dubois|Renault|Lyon"),
        ("ru", "Иван Петров приехал в Москву, сообщил Газпром.", "Иван Петров|Москву|Газпром"),
    ],
)
def test_xx_nsr_works_alone_and_in_a_pipeline_of_any_language(lang, text, names):
    host = spacy.blank(lang)
    host.add_pipe("nsr_ner", config={"pretrained": "xx_nsr"})
    alone = spacy_nsr.load("xx_nsr")(text)
    assert "|".join(ent.text for ent in alone.ents) == names
    assert sorted(ent.label_ for ent in alone.ents) == ["LOC", "ORG", "PER"]
    assert output([host(text)]) == output([alone])  # The host's stop words play no part.


def test_the_component_works_in_a_pipeline_with_other_vectors(ready):
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("Siemens", np.ones(7, dtype="f"))
    nlp.add_pipe("nsr_ner", config=PRETRAINED)
    nlp.initialize()
    assert output([nlp(TEXT)]) == output([ready(TEXT)])


@pytest.mark.filterwarnings("ignore:.*is not calibrated")
def test_it_trains_on_and_its_saved_weights_win(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("nsr_ner", config=PRETRAINED)
    examples = [Example.from_dict(nlp.make_doc(TEXT), {"entities": [(20, 27, "EMPLOYER")]})]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(60):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk(tmp_path)
    assert entities(spacy.load(tmp_path)(TEXT)) == [("Siemens", "EMPLOYER")]


@pytest.mark.parametrize(
    ("lang", "config", "message"),
    [
        ("en", {"pretrained": "en_core_web_sm"}, "en_nsr"),
        ("de", PRETRAINED, "language 'de'"),
        ("en", PRETRAINED | {"model": {"@architectures": "spacy_nsr.SkipChain.v1"}}, "another"),
    ],
)
def test_it_is_refused_where_it_does_not_fit(lang, config, message):
    with pytest.raises(ValueError, match=f"pretrained.*{message}"):
        spacy.blank(lang).add_pipe("nsr_ner", config=config)


def test_an_untrained_component_names_it():
    nlp = spacy.blank("en")
    nlp.add_pipe("nsr_ner")
    with pytest.raises(ValueError, match=r"'pretrained': 'en_nsr'"):
        nlp(TEXT)
