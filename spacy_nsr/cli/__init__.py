"""The `spacy-nsr` command line. Each command lives in the module of its name."""

import typer

from . import convert
from .messages import ReportingGroup

__all__ = ["app"]

app = typer.Typer(
    name="spacy-nsr",
    help="Document-level named entity recognition for spaCy.",
    cls=ReportingGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def _main() -> None:
    """Keep commands behind their names, however few there are."""


app.command("convert")(convert.convert)
