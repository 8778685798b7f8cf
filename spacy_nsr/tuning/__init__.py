"""Fitting a trained model to a job, on development data and with no training."""

from .driver import TuningReport, find_recognizer, tune

__all__ = ["TuningReport", "find_recognizer", "tune"]
