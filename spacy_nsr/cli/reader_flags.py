"""The flags that override the reader's guesses, shared by every command that reads a corpus."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any

import typer

from ..corpus import ReadOptions


def with_reader_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one flag for each field of `ReadOptions`.

    The command declares `read_options: dict[str, Any]` and receives there the flags that were
    used, ready for `read_docs(path, nlp, **read_options)`.
    """
    signature = inspect.signature(command, eval_str=True)
    own = [param for name, param in signature.parameters.items() if name != "read_options"]
    flags = [_flag(option) for option in fields(ReadOptions)]

    @wraps(command)
    def run(**arguments: Any) -> None:
        values = {flag.name: arguments.pop(flag.name) for flag in flags}
        given = {name: value for name, value in values.items() if value is not None}
        ReadOptions(**given)  # Refuse a bad value before any slow work.
        command(**arguments, read_options=given)

    run.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
    run.__annotations__ = {param.name: param.annotation for param in own + flags}
    return run


def _flag(option: Field) -> inspect.Parameter:
    name, about = option.name.replace("_", "-"), option.metadata
    declaration = f"--{name}"
    if about["type"] is bool and option.default is None:
        declaration += f"/--no-{name}"
    info = typer.Option(
        declaration, help=about["help"], metavar=about["metavar"], show_default=False
    )
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[about["type"] | None, info],
    )
