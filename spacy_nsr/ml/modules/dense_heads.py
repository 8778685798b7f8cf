"""Heads with a dense table for each edge, as the papers have."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...crf.typed import PLACES
from .dropout import drop

NEW_TAG_HANDICAP = 5.0


class TableHead(nn.Module):
    """One hidden layer, then a score for each tag or pair of tags. All scores start at zero.

    With no hidden units the scores are linear in the inputs. With no inputs either, the head is
    its bias: one table, shared by all.
    """

    def __init__(self, input_width: int, hidden_width: int, *shape: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(input_width, hidden_width) if hidden_width else None
        width = hidden_width or input_width
        self.weight = nn.Parameter(torch.zeros(*shape, width)) if width else None
        self.bias = nn.Parameter(torch.zeros(*shape))

    def forward(self, inputs: Tensor, dropout: float) -> Tensor:
        if self.weight is None:
            return self.bias.expand(len(inputs), *self.bias.shape)
        if self.hidden is not None:
            inputs = drop(self.hidden(inputs).relu_(), dropout)
        scores = functional.linear(inputs, self.weight.flatten(end_dim=-2), self.bias.ravel())
        return scores.reshape(len(inputs), *self.bias.shape)


class PairHead(TableHead):
    """Scores an edge from its tokens' states x and y.

    The paper's head reads [x; y; x + y; max(x, y)]. The sum is linear in x and y, so a linear
    layer can express the same functions without it. A hidden width of 0 gives one shared table,
    and None one that stays zero.
    """

    def __init__(self, state_width: int, hidden_width: int | None, n_tags: int) -> None:
        super().__init__(3 * state_width if hidden_width else 0, hidden_width or 0, n_tags, n_tags)
        self.requires_grad_(hidden_width is not None)

    def score(self, states: Tensor, edges: Tensor, dropout: float) -> Tensor:
        if self.hidden is None:
            return self(edges, dropout)
        x, y = (functional.embedding(tokens, states) for tokens in edges.T)
        return self(torch.cat([x, y, x + (y - x).relu_()], dim=1), dropout)


def boundary_flags(states: Tensor, chain: Tensor) -> Tensor:
    """[tokens, 2]: 1 where a token starts a sentence, and where it ends one."""
    # A first token is no chain edge's second, and a last one none's first.
    return states.new_ones(len(states), 2).scatter_(0, chain.flip(1), 0.0)


class DenseHeads(nn.Module):
    def __init__(
        self,
        *,
        state_width: int,
        n_tags: int,
        unary_width: int,
        transition_width: int | None,
        skip_width: int,
        boundary_scores: bool,
        hidden_dropout: float,
    ) -> None:
        super().__init__()
        self.hidden_dropout = hidden_dropout
        # For each tag, a score for starting a chain and one for ending it.
        self.boundaries = nn.Parameter(torch.zeros(n_tags, 2)) if boundary_scores else None
        self.unary = TableHead(state_width, unary_width, n_tags)
        self.transition = PairHead(state_width, transition_width, n_tags)
        self.skip = PairHead(state_width, skip_width, n_tags)

    @property
    def groups(self) -> dict[str, PairHead]:
        return {"chain": self.transition, "skip": self.skip}

    def forward(
        self, states: Tensor, edges: Mapping[str, Tensor], dropout: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """States [n, width] and each group's edges [E, 2] -> unary [n, L] and tables [E, L, L]."""
        states, inner = drop(states, dropout), dropout * self.hidden_dropout
        unary = self.unary(states, inner)
        if self.boundaries is not None:
            unary = unary + boundary_flags(states, edges["chain"]) @ self.boundaries.T
        return unary, {name: self.groups[name].score(states, e, inner) for name, e in edges.items()}

    @torch.no_grad()
    def inherit(self, smaller: "DenseHeads") -> None:
        """Take the weights of heads with fewer tags. The new tags start out losing to O."""
        for mine, theirs in zip(self.parameters(), smaller.parameters(), strict=True):
            mine[tuple(map(slice, theirs.shape))] = theirs
        # A new tag copies all scores of tag 0, less a handicap. Swapping it for O then always
        # raises a labelling's score, so the best labelling stays what it was.
        old = len(smaller.unary.bias)
        for head in (self.unary, self.transition, self.skip):
            for scores in (head.bias, head.weight):
                if scores is not None:
                    scores[old:] = scores[:1]
                    if head is not self.unary:
                        scores[:, old:] = scores[:, :1]
        if self.boundaries is not None:
            self.boundaries[old:] = self.boundaries[:1]
        self.unary.bias[old:] -= NEW_TAG_HANDICAP

    @torch.no_grad()
    def blend(self, old: "DenseHeads", likeness: Tensor) -> None:
        """Take the weights of heads with other types, mixed by `likeness` [new, old]."""
        places = torch.eye(PLACES, device=likeness.device)
        tags = torch.block_diag(places[:1, :1], torch.kron(likeness, places))
        weights = old.state_dict()
        for name in (name for name in weights if ".hidden." not in name):
            for axis in range(2 if name.startswith(("transition.", "skip.")) else 1):
                weights[name] = torch.tensordot(tags, weights[name], ([1], [axis])).movedim(0, axis)
        self.load_state_dict(weights)
