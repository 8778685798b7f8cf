"""The tables of docs/results.md: recorded results beside the papers' figures."""

import numpy as np

from spacy_nsr.evaluation import Counts, compare

from .measuring import recorded
from .scoring import Result, f1, results

Table = list[list[str]]
LANGUAGES = {"en": "English", "nl": "Dutch"}
ARMS = {
    "chain-likelihood": "chain, likelihood",
    "chain-samplerank": "chain, SampleRank",
    "dense": "skip-chain, SampleRank",
}


def points(difference: float) -> str:
    return f"{round(100 * difference, 2) + 0.0:+.2f}"  # Adding zero turns -0.0 into 0.0.


def comparable(baseline: list[Result], runs: list[Result]) -> bool:
    return 0 < len(baseline) == len(runs) and baseline != runs


def gain(baseline: list[Result], runs: list[Result], split: str = "test") -> str:
    """The difference in F1 and its p-value, with each document's counts summed over the seeds."""
    if not comparable(baseline, runs):
        return ""
    totals = (np.sum([run[f"{split}_documents"] for run in arm], 0) for arm in (baseline, runs))
    result = compare(*([Counts(*row) for row in total.tolist()] for total in totals))
    p_value = "p < 0.001" if result.p_value < 0.001 else f"p = {result.p_value:.3f}"
    return f"{points(result.difference)} ({p_value})"


def repeated_gain(baseline: list[Result], runs: list[Result]) -> str:
    if not comparable(baseline, runs):
        return ""
    before, after = ([run["test"]["repeated_f1"] for run in arm] for arm in (baseline, runs))
    return points(float(np.mean(after) - np.mean(before)))


def training_speed(lang: str, arm: str) -> str:
    words, seconds = np.sum(recorded()["training-speed"][lang][arm], axis=0)
    return f"{round(words / seconds, -2):,.0f}"


def central_claim() -> Table:
    rows = [
        ["", "Seeds", "Dev F1", "Gain", "Test F1", "Gain", "Repeated names", "Gain", "Tokens/s"]
    ]
    for lang, language in LANGUAGES.items():
        baseline = results(f"{lang}-chain-likelihood")
        for arm, label in ARMS.items():
            runs = results(f"{lang}-{arm}")
            cells = [f"{language}: {label}", str(len(runs))]
            for split in ("dev", "test"):
                cells += [f1(runs, split), gain(baseline, runs, split)]
            cells += [f1(runs, "test", "repeated_f1"), repeated_gain(baseline, runs)]
            rows.append([*cells, training_speed(lang, arm)])
    return rows


def beside_the_paper(systems: list[tuple[str, str, str]]) -> Table:
    """Each system is a label, its name and the paper's figure. Gains are over the first."""
    baseline = results(systems[0][1])
    return [
        [label, f1(results(name), "test"), gain(baseline, results(name)), figure]
        for label, name, figure in systems
    ]


def paper_size() -> Table:
    systems = [
        ("`bilstm_crf.cfg`", "en-paper-baseline", "91.01"),
        ("+ skip edges", "en-paper-skips", "91.19"),
        ("+ context transitions", "en-paper-context", "91.18"),
        ("+ both: `nsr_paper.cfg`", "en-paper-full", "91.68"),
    ]
    return [["", "Test F1", "Gain", "The paper's"], *beside_the_paper(systems)]


def tutorial() -> Table:
    systems = [
        ("`bilstm_cnn_crf.cfg`", "en-tutorial-crf", "91.21"),
        ("`bilstm_softmax.cfg`", "en-tutorial-softmax", "about 1.5 lower"),
    ]
    rows = [["", "Test F1", "Gain", "The source's", "Illegal sentences"]]
    for row, (_, name, _) in zip(beside_the_paper(systems), systems, strict=True):
        rows.append([*row, "".join(str(run["illegal_sentences"]) for run in results(name))])
    return rows


def contextual() -> Table:
    rows = [["", "Test F1", "Gain", "The paper's, with Flair"]]
    for lang, chain, skips in (("en", "92.58", "92.56"), ("nl", "90.63", "91.44")):
        systems = [
            (f"{LANGUAGES[lang]}: chain, likelihood", f"{lang}-contextual-chain", chain),
            (f"{LANGUAGES[lang]}: skip-chain, SampleRank", f"{lang}-contextual", skips),
        ]
        rows += beside_the_paper(systems)
    return rows


def ablations() -> Table:
    systems = [
        ("Chain, SampleRank", "en-chain-samplerank", "94.50"),
        ("Skip-chain, SampleRank", "en-dense", "95.22"),
        ("Without the pairwise term", "en-no-pairwise", "89.79"),
        ("Without the gold term", "en-no-gold", "95.02"),
        ("Without block sampling", "en-no-blocks", "94.96"),
        ("Without context transitions", "en-no-context", "94.89"),
    ]
    rows = [
        ["", "With the likelihood", "SampleRank alone", "The paper's, best of five"],
        ["Chain, likelihood", f1(results("en-chain-likelihood"), "dev"), "", "94.89"],
    ]
    for label, name, figure in systems:
        rows.append([label, f1(results(name), "dev"), f1(results(f"{name}-alone"), "dev"), figure])
    return rows


TABLES = {
    "central-claim": central_claim,
    "paper-size": paper_size,
    "tutorial": tutorial,
    "contextual": contextual,
    "ablations": ablations,
}
