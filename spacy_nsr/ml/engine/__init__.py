"""Prediction in one native call, for our own encoder and heads on a CPU."""

from .engine import Engine, EngineSlot

__all__ = ["Engine", "EngineSlot"]
