"""One self-contained HTML page that shows what a pipeline found, and why."""

from .page import DEFAULT_MAX_TOKENS, render_report

__all__ = ["DEFAULT_MAX_TOKENS", "render_report"]
