"""The options of every command that loads a pipeline."""

from pathlib import Path
from typing import Annotated

import typer

from ..loading import import_code, load_pipeline, use_gpu

__all__ = ["Code", "GpuId", "import_code", "load_pipeline", "use_gpu"]

GpuId = Annotated[int, typer.Option("--gpu-id", "-g", help="The GPU to use, or -1 for the CPU.")]
Code = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, help="A Python file that registers functions."),
]
