"""`spacy-nsr train`: train from files, on a blank pipeline or inside an existing one."""

from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.language import Language
from thinc.api import Config, set_gpu_allocator

from ..config import load_config, with_whole_blocks
from ..training import fit
from ..training.assembly import (
    add_recognizer,
    add_vectors,
    build_pipeline,
    disable_stock_ner,
    disown,
)
from ..training.fitting import default_config
from ..training.output import Output
from ..training.roles import find_recognizer, recognizer_names
from .messages import notify, show
from .overrides import read_overrides
from .pipelines import Code, GpuId, import_code, load_pipeline, use_gpu
from .reader_flags import with_reader_flags

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


@with_reader_flags
def train(
    ctx: typer.Context,
    data: Annotated[
        Path,
        typer.Argument(metavar="TRAIN", help="Annotated data: a file or a folder."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for model-best and the checkpoint.")
    ],
    dev: Annotated[
        Path | None, typer.Option(help="Development data. By default, a tenth of TRAIN.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(help="A pipeline to train inside, such as en_core_web_sm.")
    ] = None,
    config: Annotated[
        str | None, typer.Option(help="A shipped config's name, or a .cfg file.  [default: nsr]")
    ] = None,
    lang: Annotated[
        str | None, typer.Option("--lang", "-l", help="The language, if not the config's (en).")
    ] = None,
    vectors: Annotated[
        str | None, typer.Option(help="A pipeline whose word vectors to use.")
    ] = None,
    code: Code = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run in the output folder.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the run or model in the output folder.")
    ] = False,
    gpu_id: GpuId = -1,
    *,
    read_options: dict[str, Any],
) -> None:
    """Train nsr_ner from annotated files, keeping the best model as OUTPUT/model-best.

    Any further --section.setting VALUE overrides that setting in the config.

    \b
    Example:
      spacy-nsr train train.conll --dev dev.conll --output model
      spacy-nsr train train.jsonl --base en_core_web_sm --output model --training.max_steps 2000
    """
    overrides = read_overrides(ctx.args)
    if {"paths.train", "paths.dev"} & set(overrides):
        raise ValueError("Give the data as TRAIN and --dev, not as --paths.train or --paths.dev.")
    vectors = overrides.pop("paths.vectors", vectors)
    for path in filter(None, [data, dev]):
        path.stat()  # Name a missing file before the slow loading of pipelines.
    with Output(output, resume=resume, force=force) as folder:
        pass  # And a folder that is taken.
    if base and Path(base).resolve() == folder.model.resolve():
        raise ValueError(f"Training would replace its own base, {base}. Choose another --output.")
    if vectors and Path(vectors).is_file():
        raise ValueError(
            f"--vectors takes a pipeline, not a file. Make one first: "
            f"python -m spacy init vectors {lang or 'en'} {vectors} FOLDER"
        )
    import_code(code)
    use_gpu(gpu_id)

    if base:
        nlp, settings = _on_base(base, config, overrides, lang, vectors)
    else:
        overrides |= {"nlp.lang": lang} if lang else {}
        overrides |= {"paths.vectors": vectors} if vectors else {}
        settings = load_config(config or "nsr", overrides)
        nlp = build_pipeline(settings)
    if gpu_id >= 0 and (allocator := settings.interpolate()["training"].get("gpu_allocator")):
        set_gpu_allocator(allocator)

    fit(
        nlp,
        data,
        dev,
        config=settings,
        output=output,
        resume=resume,
        force=force,
        read_options=read_options,
    )
    show(f"Saved the pipeline to {folder.model}")


def _on_base(
    base: str, config: str | None, overrides: dict[str, Any], lang: str | None, vectors: str | None
) -> tuple[Language, Config]:
    nlp = load_pipeline(base)
    # An override goes to the base if the base has that part, and otherwise to the config.
    parts = ("nlp.", *(f"components.{name}." for name in nlp.component_names))
    if for_base := {key: value for key, value in overrides.items() if key.startswith(parts)}:
        nlp = load_pipeline(base, config=with_whole_blocks(nlp.config, for_base))
    for_config = {key: value for key, value in overrides.items() if key not in for_base}
    if lang and lang != nlp.lang:
        raise ValueError(f"--lang is '{lang}', but the base's is '{nlp.lang}'. Leave it out.")
    disown(nlp)
    if vectors:
        add_vectors(nlp, vectors)

    if recognizer_names(nlp):
        name = find_recognizer(nlp, None)
        notify(f"The base has '{name}'. It keeps its weights and settings, and trains on.")
        settings = load_config(config or default_config(nlp, name), for_config)
    else:
        settings = load_config(config or "nsr", for_config)
        add_recognizer(nlp, settings)
    disable_stock_ner(nlp)
    return nlp, settings
