"""`spacy-nsr train`: train from files, on a blank pipeline or inside an existing one."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.language import Language

from .. import pretrained
from ..loading import import_code, load_pipeline, use_gpu
from ..training import assembly
from ..training.fitting import fit
from ..training.output import MODEL, RunFolder
from ..training.roles import recognizer_names
from ..training.start import ignores_vectors
from .label_flags import Map, read_choice, read_lists
from .messages import notify, show
from .options import Code, GpuId
from .overrides import read_overrides
from .reader_flags import with_reader_flags

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}
_NO_START = "none"
_MODEL_SETTINGS = re.compile(
    r"components\.[^.]+\.(model|pretrained|factory|source)\b|(paths|initialize)\.(vectors|init_tok2vec)"
)


@with_reader_flags
def train(
    ctx: typer.Context,
    data: Annotated[
        Path,
        typer.Argument(
            metavar="TRAIN", help="Annotated data, or raw text with --names or --teacher."
        ),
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
        typer.Option(
            help="A pipeline whose nsr_ner to start from, or none.  [default: en_nsr or xx_nsr]"
        ),
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(help="Labels of --base or --start-from to keep, as in DATE,MONEY; or all."),
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="A pipeline that labels the raw text in TRAIN.")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL=FILE", help="Names to learn from, one on each line. Repeatable."
        ),
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Unlabelled words of TRAIN may be entities too.")
    ] = False,
    label_map: Map = None,
    labels: Annotated[
        list[str] | None,
        typer.Option("--labels", metavar="A,B,...", help="Learn only these labels: PER,ORG."),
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
        bool, typer.Option("--force", help="Replace the output folder's run, once this one ends.")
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
      spacy-nsr train few.jsonl --keep DATE,MONEY --output model
      spacy-nsr train articles/ --names DRUG=drugs.txt --output model
      spacy-nsr train articles/ --teacher en_core_web_trf --output model
    """
    overrides = read_overrides(ctx.args)
    vectors = overrides.pop("paths.vectors", vectors)
    if base in pretrained.NAMES and not start_from:  # Its labels are not the user's, unless kept.
        base, start_from = None, base
    is_free = not (start_from or base or config or vectors or any(map(_sets_model, overrides)))
    start_from = None if start_from == _NO_START else start_from
    lists = read_lists(names, read_options.get("encoding"))
    _check_arguments(overrides, vectors, lang, has_start=bool(start_from))
    # Name a missing file or a taken folder before the slow loading of pipelines.
    for path in filter(None, [data, dev, *(file.path for _, file in lists)]):
        path.stat()
    with RunFolder(output, resume=resume, force=force) as folder:
        pass
    for role, name in {"base": base, "start": start_from, "teacher": teacher}.items():
        if name and Path(name).resolve() == (output / MODEL).resolve():
            raise ValueError(
                f"Training would replace its own {role}, {name}. Choose another --output."
            )
    import_code(code)
    use_gpu(gpu_id)
    labeller = load_pipeline(teacher) if teacher else None
    lang = overrides.pop("nlp.lang", lang)
    if labeller and not (lang or base or start_from or config):
        lang = labeller.lang
    if is_free and (not folder.resumes or folder.began_from_a_start):
        lang = lang or "en"
        start_from = pretrained.best_for(lang)
        if not folder.resumes:
            notify(f"Starting from {start_from}, for --lang {lang}. See --start-from.")
    start = load_pipeline(start_from) if start_from else None
    taught = [label for own in labeller.pipe_labels.values() for label in own] if labeller else []
    choice = read_choice(label_map, labels, taught)
    if vectors and start and not folder.resumes:
        _check_reads_vectors(start, "--start-from")

    settings = overrides | ({"nlp.lang": lang} if lang else {})
    settings |= {"paths.vectors": str(pretrained.locate(vectors))} if vectors else {}
    if base:
        nlp = assembly.inside_base(base, config or "nsr", settings)
        if not start and any(nlp.pipe_labels[name] for name in recognizer_names(nlp)):
            notify("The base has an nsr_ner. It keeps its weights and settings, and trains on.")
    else:
        like = start.path if start else None
        if folder.resumes and folder.model.exists():  # The start's tokenizer may have changed.
            like = folder.model
        nlp = assembly.from_config(config, settings, like)
    if vectors and not folder.resumes:
        _check_has_vectors(nlp, vectors)
        if not start:
            _check_reads_vectors(nlp, "--base")
    for source in filter(None, [start, labeller]):
        assembly.credit(nlp, source)

    fit(
        nlp,
        data,
        dev,
        component=assembly.component_to_train(nlp),
        config=config,
        overrides={k: v for k, v in overrides.items() if not k.startswith(("nlp.", "components."))},
        read_options=read_options,
        label_map=choice.label_map,
        labels=choice.labels,
        teacher=labeller,
        start_from=start,
        keep=keep or (),
        names=lists,
        partial=partial,
        output=output,
        resume=resume,
        force=force,
    )
    show(f"Saved the pipeline to {output / MODEL}")


def _sets_model(override: str) -> bool:
    return bool(_MODEL_SETTINGS.match(override))


def _check_arguments(
    overrides: dict[str, Any], vectors: str | None, lang: str | None, has_start: bool
) -> None:
    if {"paths.train", "paths.dev"} & set(overrides):
        raise ValueError("Give the data as TRAIN and --dev, not as --paths.train or --paths.dev.")
    for key in overrides:
        if has_start and key.startswith("components.") and key.split(".")[2:3] == ["model"]:
            raise ValueError(f"--{key} would have no effect: the start brings its own model.")
    if vectors and Path(vectors).is_file():
        raise ValueError(
            f"--vectors takes a pipeline, not a file. Make one first: "
            f"python -m spacy init vectors {lang or 'en'} {vectors} FOLDER"
        )


def _check_has_vectors(nlp: Language, vectors: str) -> None:
    if not nlp.vocab.vectors.size:
        is_ready_made = vectors in pretrained.NAMES
        remedy = "Use --start-from to get those in its model" if is_ready_made else "Leave it out"
        raise ValueError(f"--vectors {vectors} has no table of word vectors. {remedy}.")


def _check_reads_vectors(nlp: Language, option: str) -> None:
    if ignores_vectors(nlp):
        raise ValueError(
            f"--vectors would have no effect: the model of {option} was trained without a table "
            "of vectors, and cannot read one. Leave out either option."
        )
