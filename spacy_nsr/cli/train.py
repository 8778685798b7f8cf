"""`spacy-nsr train`: train from files, on a blank pipeline or inside an existing one."""

from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.language import Language

from .. import pretrained
from ..config import load_config, with_whole_blocks
from ..training import assembly
from ..training.driver import Job, run_job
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
        typer.Argument(metavar="TRAIN", help="Annotated data, or raw text with --teacher."),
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
    start_from: Annotated[
        str | None,
        typer.Option(help="A pipeline whose nsr_ner to start from, for your labels: en_nsr."),
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(help="Labels of --base or --start-from to keep, as in DATE,MONEY; or all."),
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="A pipeline that labels the raw text in TRAIN.")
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
      spacy-nsr train few.jsonl --start-from en_nsr --keep DATE,MONEY --output model
      spacy-nsr train articles/ --teacher en_core_web_trf --output model
    """
    overrides = read_overrides(ctx.args)
    if {"paths.train", "paths.dev"} & set(overrides):
        raise ValueError("Give the data as TRAIN and --dev, not as --paths.train or --paths.dev.")
    vectors = overrides.pop("paths.vectors", vectors)
    for path in filter(None, [data, dev]):
        path.stat()  # Name a missing file before the slow loading of pipelines.
    with Output(output, resume=resume, force=force) as folder:
        pass  # And a folder that is taken.
    for role, name in {"base": base, "start": start_from, "teacher": teacher}.items():
        if name and Path(name).resolve() == folder.model.resolve():
            raise ValueError(
                f"Training would replace its own {role}, {name}. Choose another --output."
            )
    if vectors and Path(vectors).is_file():
        raise ValueError(
            f"--vectors takes a pipeline, not a file. Make one first: "
            f"python -m spacy init vectors {lang or 'en'} {vectors} FOLDER"
        )
    import_code(code)
    use_gpu(gpu_id)

    vectors = vectors and assembly.find_vectors(vectors)
    start = load_pipeline(start_from) if start_from else None
    labeller = load_pipeline(teacher) if teacher else None
    if start or base in pretrained.NAMES:
        _refuse_model_overrides(overrides)

    if base:
        nlp, overrides = _load_base(base, overrides, lang)
        if recognizer_names(nlp) and not start:
            if base in pretrained.NAMES:  # Its labels are not the user's, unless kept.
                start = nlp
            else:
                name = find_recognizer(nlp, None)
                notify(f"The base has '{name}'. It keeps its weights and settings, and trains on.")
        nlp = assembly.inside_base(nlp, config or "nsr", overrides, vectors)
    else:
        lang = lang or (labeller.lang if labeller and not (start or config) else None)
        overrides |= {"nlp.lang": lang} if lang else {}
        overrides |= {"paths.vectors": vectors} if vectors else {}
        if start:
            nlp = assembly.like_start(start, config or "nsr", overrides)
        else:
            nlp = assembly.from_config(load_config(config or "nsr", overrides))
    for source in (start, labeller):
        if source and source is not nlp:
            assembly.credit(nlp, source)

    job = Job(
        data,
        dev,
        component=assembly.component_to_train(nlp),
        config=config,
        overrides=overrides,
        read_options=read_options,
        teacher=labeller,
        start_from=start,
        keep=keep or (),
        output=output,
        resume=resume,
        force=force,
    )
    run_job(nlp, job)
    show(f"Saved the pipeline to {folder.model}")


def _refuse_model_overrides(overrides: dict[str, Any]) -> None:
    for key in overrides:
        if key.startswith("components.") and key.split(".")[2:3] == ["model"]:
            raise ValueError(f"--{key} would have no effect: the start brings its own model.")


def _load_base(
    base: str, overrides: dict[str, Any], lang: str | None
) -> tuple[Language, dict[str, Any]]:
    """The base, with the overrides of the parts that it has, and those left for the config."""
    nlp = load_pipeline(base)
    parts = ("nlp.", *(f"components.{name}." for name in nlp.component_names))
    if for_base := {key: value for key, value in overrides.items() if key.startswith(parts)}:
        nlp = load_pipeline(base, config=with_whole_blocks(nlp.config, for_base))
    if lang and lang != nlp.lang:
        raise ValueError(f"--lang is '{lang}', but the base's is '{nlp.lang}'. Leave it out.")
    return nlp, {key: value for key, value in overrides.items() if key not in for_base}
