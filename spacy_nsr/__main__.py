"""The program `spacy-nsr`, and `python -m spacy_nsr`."""

import gc


def main() -> None:
    # The libraries' objects live to the end, and searching them for garbage, as they load and
    # again on exit, would take a third of a short command's time.
    gc.disable()
    from .cli import app

    gc.freeze()
    gc.enable()
    app(prog_name="spacy-nsr")


if __name__ == "__main__":
    main()
