"""What the ready-made models learn from, what its labels mean, and whom to credit."""

import re
from pathlib import Path
from typing import NamedTuple

PLACES = "GPE|LOC|FAC"
NAMES = f"PERSON|ORG|{PLACES}"
THINGS = f"{NAMES}|PRODUCT|WORK_OF_ART|EVENT"
COARSE = {"PERSON": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC"}

# Which of the 18 labels a corpus's label may stand for. The first pattern that fits counts.
_MEANINGS = {
    "location-GPE": "GPE|LOC|NORP",
    "organization-(religion|politicalparty)": "ORG|NORP",
    "building-.*|Facility|Station": "FAC|ORG",
    ".*PER|PERSON|[Pp]erson.*|Artist|Athlete|Politician|Scientist|Cleric|.*Manager": "PERSON",
    "ORG|Org|ORGANIZATION|organization-.*|corporation|group|.*(GRP|Corp|Manufacturer)": "ORG",
    "LOC|GPE|FAC|[Ll]ocation.*|LocOrg|OtherLOC|HumanSettlement": PLACES,
    "product|product-(?!food).*|Software": "PRODUCT",
    "creative-work|art-.*|.*Work": "WORK_OF_ART",
}


def meaning(label: str) -> str | None:
    return next((ours for theirs, ours in _MEANINGS.items() if re.fullmatch(theirs, label)), None)


class Credit(NamedTuple):
    name: str
    license: str


class Corpus(NamedTuple):
    """People labelled it. `weights` say how often a model sees it, against a teacher's text."""

    name: str
    credit: Credit
    weights: dict[str, float]
    covers: str = NAMES  # the labels that its other words do not have
    teacher_tokens: int = 0  # how much of it the multilingual teacher learns from

    @property
    def lang(self) -> str:
        return self.name.removesuffix("-screened")[-2:]

    @property
    def fine_scheme(self) -> str | None:
        return next((s for s in ("fewnerd", "multiconer2") if self.name.startswith(s)), None)

    def file(self, data: Path, split: str = "train") -> Path:
        path = data / "labelled" / self.name / f"{split}.conll"
        return path if path.exists() else path.with_suffix(".conll.gz")


class Texts(NamedTuple):
    """A folder of raw text, which the teacher for `lang` labels."""

    name: str
    lang: str
    credits: list[Credit]
    weights: dict[str, float]


_SHARE_ALIKE, _BY = "CC BY-SA 4.0", "CC BY 4.0"
_UNER = Credit("Universal NER (Mayhew et al. 2024), on Universal Dependencies", _SHARE_ALIKE)
_FEW_NERD = Credit("Few-NERD (Ding et al. 2021)", _SHARE_ALIKE)
_MULTICONER = Credit("MultiCoNER II (Fetahu et al. 2023)", _BY)
_BTC = Credit("Broad Twitter Corpus (Derczynski, Bontcheva and Roberts 2016)", _BY)
_WNUT = Credit("WNUT 2017 (Derczynski et al. 2017)", _BY)
_TAB = Credit("Text Anonymization Benchmark (Pilán et al. 2022)", "MIT")
_PRESIDIO = Credit(
    "Presidio's synthetic sentences (Microsoft), with Fake Name Generator's identities",
    "MIT; CC BY-SA 3.0 US",
)
_FACT_RU = Credit("FactRuEval (Starostin et al. 2016)", "MIT")
_NERKOR = Credit("NYTK-NerKor (Simon and Vadász 2021)", _SHARE_ALIKE)
_TURKISH = Credit("Turkish Wiki NER (Altinok 2023)", _SHARE_ALIKE)

CORPORA = [
    Corpus("uner-bosque-pt", _UNER, {"xx": 1}, teacher_tokens=65_000),
    Corpus("uner-ddt-da", _UNER, {"xx": 2}, teacher_tokens=60_000),
    Corpus("uner-ewt-en", _UNER, {"en": 4, "xx": 0.7}, teacher_tokens=50_000),
    Corpus("uner-set-hr", _UNER, {"xx": 1}, teacher_tokens=45_000),
    Corpus("uner-set-sr", _UNER, {"xx": 0.7}, teacher_tokens=10_000),
    Corpus("uner-snk-sk", _UNER, {"xx": 0.7}, teacher_tokens=15_000),
    Corpus("uner-talbanken-sv", _UNER, {"xx": 0.7}, teacher_tokens=20_000),
    Corpus("uner-gsdsimp-zh", _UNER, {"xx": 1}, teacher_tokens=15_000),
    Corpus("factrueval-ru", _FACT_RU, {"xx": 1.5}, teacher_tokens=31_000),
    Corpus("nerkor-hu", _NERKOR, {"xx": 0.25}, teacher_tokens=50_000),
    Corpus("turkishwiki-tr", _TURKISH, {"xx": 0.4}, teacher_tokens=20_000),
    Corpus("fewnerd-en", _FEW_NERD, {"en": 0.8, "xx": 0.25}, THINGS, teacher_tokens=45_000),
    Corpus("fewnerd-en-screened", _FEW_NERD, {"en": 0.8, "xx": 0.25}, THINGS),
    Corpus("multiconer2-en", _MULTICONER, {"en": 0.8, "xx": 0.1}, THINGS),
    Corpus("multiconer2-de", _MULTICONER, {"xx": 0.4}, THINGS),
    Corpus("multiconer2-sv", _MULTICONER, {"xx": 0.3}, THINGS),
    Corpus("multiconer2-zh", _MULTICONER, {"xx": 0.3}, THINGS),
    Corpus("btc-en", _BTC, {"en": 2.5, "xx": 0.3}),
    Corpus("wnut17-en", _WNUT, {"en": 3, "xx": 0.3}),
    # Their other labels follow rules of anonymising, by which a state is an organisation.
    Corpus("tab-en", _TAB, {"en": 0.5}, "PERSON"),
    Corpus("presidio-en", _PRESIDIO, {"en": 1.5}, "PERSON"),
]

_WIKIPEDIA = Credit("Wikipedia, by its contributors", "CC BY-SA")
_WIKINEWS = Credit("Wikinews, by its contributors", "CC BY 2.5")
_CUAD = Credit("Contracts from CUAD v1 (The Atticus Project, Hendrycks et al. 2021)", _BY)
_EUTOPIAN = Credit("Pages of the association Eutopian", _BY)
_PROSE = [
    _WIKIPEDIA,
    _WIKINEWS,
    _CUAD,
    Credit(
        "Voice of America and the CIA World Factbook (through the Groningen Meaning Bank), the "
        "White House, members of Congress, and court decisions (Savelka et al. 2017)",
        "Works of the US government",
    ),
    Credit("Project Gutenberg fiction, through LitBank", f"Public domain; {_BY}"),
    Credit(
        "MASC (American National Corpus), without its newspapers",
        "For linguistic education, research and development, commercial too",
    ),
]
_EVERYDAY = [
    _CUAD,
    _EUTOPIAN,
    Credit("The blog of 18F", "CC0 1.0"),
    Credit("Minutes and candidates' statements of the Kubernetes authors", "Apache 2.0"),
    Credit("IRC logs (Kummerfeld et al. 2019; Gouravajhala et al. 2023)", _BY),
    Credit("Customers' reviews (Hu and Liu 2004; Liu 2007)", _BY),
    Credit("Schema-Guided Dialogue (Rastogi et al. 2020)", _SHARE_ALIKE),
    Credit("Awesome-Selfhosted, by its contributors", "CC BY-SA 3.0"),
]
_MULTILINGUAL = [
    _WIKIPEDIA,
    _WIKINEWS,
    _EUTOPIAN,
    Credit(
        "Their text alone from WikiNEuRal (Tedeschi et al. 2021), WiNER (Dupont 2019), KIND "
        "(Paccosi and Palmero Aprosio 2022), NEREL (Loukachevitch et al. 2021) and NorQuAD "
        "(Ivanova et al. 2023)",
        "Those of Wikipedia and Wikinews",
    ),
    Credit("NTREX-128 (Federmann et al. 2022) and XQuAD (Artetxe et al. 2020)", _SHARE_ALIKE),
    Credit("Universal Dependencies: LassySmall, ParlaMint, TWITTIRO and Taiga", _SHARE_ALIKE),
    Credit("SmartData (Schiersch et al. 2018), Språkbanken's web news, Code for Germany", _BY),
    Credit("Speeches from ParlaMint and ParCzech", f"{_BY}; CC0 1.0"),
    Credit("LeNER-Br (Luz de Araujo et al. 2018)", "MIT"),
    Credit("Novels from ELTeC and OpenBoek (van Cranenburgh and van Noord 2022)", _BY),
]
TEXTS = [
    Texts("everyday", "en", _EVERYDAY, {"en": 1.3, "xx": 0.15}),
    Texts("prose", "en", _PROSE, {"en": 1, "xx": 0.12}),
    Texts("multilingual", "xx", _MULTILINGUAL, {"xx": 1}),
]

_ENGLISH_TEACHER = Credit("en_core_web_trf 3.8.0 (Explosion), a teacher", "MIT")
_PIECES = Credit("Multilingual BERT's word pieces (Devlin et al. 2019)", "Apache 2.0")
MODELS = {
    "en": [_ENGLISH_TEACHER, _PIECES, Credit("GloVe 6B (Pennington et al. 2014)", "PDDL 1.0")],
    "xx": [_ENGLISH_TEACHER, _PIECES, Credit("XLM-R (Conneau et al. 2020), a teacher", "MIT")],
}
