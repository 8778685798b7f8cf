"""Loading the pipeline that a command names."""

from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from thinc.compat import has_cupy_gpu, has_torch_cuda_gpu

from .pretrained import locate


def import_code(path: Path | None) -> None:
    """Run the file of `--code`, so that a pipeline's config can name its functions."""
    if path is None:
        return
    try:
        spacy.util.import_file(path.stem, path)
    except Exception as error:  # The user's code may raise anything.
        raise ValueError(f"Cannot import --code {path}: {error!r}") from error


def use_gpu(gpu_id: int) -> None:
    """Put the models made from now on onto this GPU. A negative id means the CPU."""
    if gpu_id < 0:
        return
    try:
        spacy.require_gpu(gpu_id)
        if has_cupy_gpu and not has_torch_cuda_gpu:
            raise ValueError("PyTorch is missing, or was built without CUDA")
    except (ValueError, RuntimeError) as error:
        spacy.require_cpu()
        raise ValueError(
            f"Cannot use --gpu-id {gpu_id}: {str(error).rstrip('.')}. It needs a CUDA device, and "
            "PyTorch and CuPy (such as cupy-cuda13x) for one version of CUDA. Leave the option out "
            "to run on the CPU."
        ) from error


def load_pipeline(name: str | Path, gpu_id: int = -1, **load_options: Any) -> Language:
    """Load a pipeline from its folder, its package name or `blank:LANG`."""
    use_gpu(gpu_id)
    name = str(locate(name))
    if not (name.startswith("blank:") or (name and spacy.util.is_package(name))):
        _check_folder(Path(name))
    try:
        return spacy.load(name, **load_options)
    except Exception as error:  # Components raise whatever their serialisation library does.
        cause = str(error).strip()
        if cause.startswith(("[E893]", "[E002]")):  # an unknown function or factory
            cause += "\nIf a Python file of yours registers it, give that file as --code."
        raise ValueError(f"Cannot load the pipeline '{name}': {cause}") from error


def _check_folder(path: Path) -> None:
    if (path / "config.cfg").is_file():
        return
    if not path.exists():
        raise ValueError(
            f"Cannot find the pipeline '{path}': it is neither a folder nor an installed package. "
            "Give the folder of a trained pipeline, or install one with `python -m spacy download`."
        )
    inner = sorted(config.parent for config in path.glob("*/config.cfg"))
    remedy = f"Did you mean '{inner[0]}'?" if inner else "Give the folder of a trained pipeline."
    raise ValueError(f"'{path}' is not a spaCy pipeline: it has no config.cfg. {remedy}")
