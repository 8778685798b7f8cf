"""`python -m spacy_nsr`, the same as `spacy-nsr`."""

from .cli import app

if __name__ == "__main__":
    app(prog_name="spacy-nsr")
