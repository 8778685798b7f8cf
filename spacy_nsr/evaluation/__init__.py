"""Scoring and comparing pipelines, describing corpora, and the HTML report."""

from .comparison import Comparison, compare
from .scores import Counts, Evaluation, evaluate

__all__ = ["Comparison", "Counts", "Evaluation", "compare", "evaluate"]
