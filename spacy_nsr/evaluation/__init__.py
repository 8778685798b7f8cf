"""Scoring and comparing pipelines, describing corpora, and the HTML report."""

from .analysis import Evaluation, evaluate
from .comparison import Comparison, compare
from .judge import make_judge
from .scorer import score
from .scores import Counts, Scores, f1_interval

__all__ = [
    "Comparison",
    "Counts",
    "Evaluation",
    "Scores",
    "compare",
    "evaluate",
    "f1_interval",
    "make_judge",
    "score",
]
