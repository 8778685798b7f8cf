"""Fitting a trained model to a job, on development data and with no training."""

from .driver import TuningReport, tune

__all__ = ["TuningReport", "tune"]
