"""The `spacy-nsr` command line. Each command lives in the module of its name."""

import typer

from . import annotate, compare, convert, evaluate, inspect, report, restore, suggest, train, tune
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

app.command("convert")(convert.convert)
app.command("inspect")(inspect.inspect)
app.command("train", context_settings=train.CONTEXT_SETTINGS)(train.train)
app.command("tune")(tune.tune)
app.command("evaluate")(evaluate.evaluate)
app.command("compare")(compare.compare)
app.command("annotate")(annotate.annotate)
app.command("restore")(restore.restore)
app.command("suggest")(suggest.suggest)
app.command("report")(report.report)
