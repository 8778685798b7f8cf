"""A colour for each label."""

# Each is as far as it can be from those before it, in CIELAB. Red is left to errors.
PALETTE = """
    #7dc3ff #ffcd6e #8ce18c #d7a5ff #ffaabe #3cffff #97a48a #ff8a56 #97a43c #f270be
    #3cbea4 #d8e5b1 #a497b1 #cb9763 #3cffcb #a4d8d8 #d8f27d #ffcbb1 #e5cbf2 #7d97ff
""".split()  # noqa: SIM905
# The commonest labels have the same colours in every report.
_USUAL = {"PERSON": 0, "PER": 0, "ORG": 1, "GPE": 2, "DATE": 3, "MISC": 3, "LOC": 4}


class Colours(dict[str, str]):
    """It holds the labels that were asked for. Past twenty, the colours repeat."""

    def __missing__(self, label: str) -> str:
        usual = [PALETTE[_USUAL[label]]] if label in _USUAL else []
        others = PALETTE[len(set(_USUAL.values())) :]
        free = (colour for colour in [*usual, *others, *PALETTE] if colour not in self.values())
        return self.setdefault(label, next(free, PALETTE[len(self) % len(PALETTE)]))
