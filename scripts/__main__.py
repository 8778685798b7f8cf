"""The steps of project.yml that depend on the corpus: python -m scripts STEP CORPUS ..."""

import argparse
import sys
from pathlib import Path

from .corpora import SPLITS, corpus_files, corpus_lang
from .fetch import fetch, fetch_glove


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts", description=__doc__)
    parser.add_argument("step", choices=["fetch", "convert", "configure", "train"])
    parser.add_argument("corpus")
    for variable in ["source", *SPLITS, "lang", "config", "overrides", "vectors", "output"]:
        parser.add_argument(f"--{variable}", default="")
    parser.add_argument("--train-on-dev", type=str.lower, choices=["true", "false"])
    parser.add_argument("--gpu-id", type=int, default=-1)
    try:
        run_step(parser.parse_args(argv))
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")


def run_step(args: argparse.Namespace) -> None:
    own_files = [getattr(args, split) for split in SPLITS]
    lang = corpus_lang(args.corpus, args.lang)
    converted = Path("corpus", args.corpus)
    # spaCy takes seconds to import, so only the steps that need it do so.
    if args.step == "fetch":
        fetch(args.corpus, own_files, Path(args.source).expanduser() if args.source else None)
        if args.vectors == "glove" and not Path("glove").exists():
            fetch_glove()
    elif args.step == "convert":
        from spacy_nsr.cli import app

        for split, file in zip(SPLITS, corpus_files(args.corpus, own_files), strict=True):
            command = ["convert", str(file), str(converted / f"{split}.spacy"), "--lang", lang]
            if status := app([*command, "--force"], standalone_mode=False):
                sys.exit(status)
    elif args.step == "train":
        from .train import train

        train(Path(args.config), args.gpu_id)
    else:
        from .configure import configure

        configure(
            Path(args.output),
            config=args.config,
            lang=lang,
            corpus=converted,
            vectors=args.vectors,
            overrides=args.overrides,
            train_on_dev=args.train_on_dev == "true",
        )


if __name__ == "__main__":
    main()
