"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

GpuId = Annotated[int, typer.Option("--gpu-id", "-g", help="The GPU to use, or -1 for the CPU.")]
Code = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="A Python file that registers functions."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace an output that exists.")]
