"""Heads whose cost is linear in the entity types. An edge scores two tags a and b as

    row[a] + col[b] + its typed table (crf/typed.py) at a and b.

`row` and `col` fold into the two tokens' unary scores. They are linear in the edge's hidden units,
so those are summed over a token's edges and multiplied once for the token.
"""

import math
from collections.abc import Iterable, Mapping
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...crf.typed import BONUS, OTHER, PLACES, table_size
from .dense_heads import NEW_TAG_HANDICAP, boundary_flags
from .dropout import drop
from .products import linear

_DORMANT = -1000.0
# What it costs, before training says otherwise, to give two linked words different types. Training
# alone leaves it low, since `row` and `col` already tell a word of the other's context. But only
# the table can pass on what the encoder does not see: a preset, or a match in a name list.
_CLASH = {"chain": 0.0, "skip": 6.0}
# Taken from O's score in training with dropout, and so given to it in prediction. Without this a
# model finds more entities than is best for F1.
_OUTSIDE_HANDICAP = 0.75


class TypedPairHead(nn.Module):
    """A hidden width of 0 gives one table shared by all edges, and None one that stays zero."""

    def __init__(
        self, state_width: int, hidden_width: int | None, n_tags: int, clash: float
    ) -> None:
        super().__init__()
        self.width = hidden_width or 0
        # A token's share of the hidden units as an edge's first end, and as its second.
        self.ends = nn.Linear(state_width, 2 * self.width) if self.width else None
        size = table_size(n_tags)
        self.weight = nn.Parameter(torch.zeros(size, self.width)) if self.width else None
        self.bias = nn.Parameter(torch.zeros(size), requires_grad=hidden_width is not None)
        self.prior: Tensor
        self.register_buffer("prior", torch.zeros(size))
        self.prior[OTHER] = -clash

    def weight_and_bias(self) -> tuple[Tensor | None, Tensor]:
        return self.weight, self.bias + self.prior

    def forward(self, states: Tensor, edges: Tensor, dropout: float) -> tuple[Tensor, Tensor]:
        """The tables [E, 41 + K], and each token's summed hidden units [n, 2 width]."""
        weight, bias = self.weight_and_bias()
        if self.ends is None or weight is None:
            return bias.expand(len(edges), -1), states[:, :0]
        # Row 2 i is token i as a first end, and row 2 i + 1 as a second.
        ends = linear(states, self.ends.weight, self.ends.bias).view(-1, self.width)
        firsts, seconds = 2 * edges[:, 0], 2 * edges[:, 1] + 1
        hidden = ends.index_select(0, firsts) + ends.index_select(0, seconds)
        hidden = drop(hidden.relu_(), dropout)
        sums = torch.zeros_like(ends).index_add_(0, firsts, hidden).index_add_(0, seconds, hidden)
        return functional.linear(hidden, weight, bias), sums.view(-1, 2 * self.width)


class TagScores(nn.Module):
    """A linear layer in which a tag's weights are the sum of its own, its type's and its place's.

    So a rare type learns where entities begin and end from all the others.
    """

    def __init__(self, input_width: int, n_tags: int) -> None:
        super().__init__()
        n_types, columns = n_tags // PLACES, input_width + 1  # the last column is the bias
        self.outside = nn.Parameter(torch.zeros(1, columns))
        self.places = nn.Parameter(torch.zeros(PLACES, columns))
        self.types = nn.Parameter(torch.zeros(n_types, 1, columns))
        self.tags = nn.Parameter(torch.zeros(n_types, PLACES, columns))
        self.outside.data[0, -1] = math.log(n_tags)  # as likely as all others together
        # Added to the tags of labels that came after the last update, so that they never win.
        self.dormant: Tensor
        self.register_buffer("dormant", torch.zeros(n_tags))

    def weight_and_bias(self) -> tuple[Tensor, Tensor]:
        rows = torch.cat([self.outside, (self.tags + self.types + self.places).flatten(end_dim=1)])
        return rows[:, :-1], rows[:, -1] + self.dormant

    def forward(self, inputs: Tensor) -> Tensor:
        if torch.is_grad_enabled():
            self.dormant.zero_()
        return functional.linear(inputs, *self.weight_and_bias())


class TypedHeads(nn.Module):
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
        n_fine_types: int = 0,
    ) -> None:
        super().__init__()
        self.hidden_dropout = hidden_dropout
        self.boundary_scores = boundary_scores
        self.hidden = nn.Linear(state_width, unary_width) if unary_width else None
        widths = {"chain": transition_width, "skip": skip_width}
        self.groups = nn.ModuleDict(
            {
                name: TypedPairHead(state_width, width, n_tags, _CLASH[name])
                for name, width in widths.items()
            }
        )
        folded = sum(2 * (width or 0) for width in widths.values())
        n_features = (unary_width or state_width) + folded + 2 * boundary_scores
        self.unary = TagScores(n_features, n_tags)
        # A ready-made model's second task. It plays no part in tagging: new labels begin from it.
        self.fine = TagScores(n_features, 1 + PLACES * n_fine_types) if n_fine_types else None

    def forward(
        self, states: Tensor, edges: Mapping[str, Tensor], dropout: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """States [n, width] and each group's edges [E, 2] -> unary [n, L], tables [E, 41 + K]."""
        states, inner = drop(states, dropout), dropout * self.hidden_dropout
        features = [states]
        if self.hidden is not None:
            features = [drop(linear(states, self.hidden.weight, self.hidden.bias).relu(), inner)]
        tables = {}
        for name, head in self.groups.items():
            tables[name], sums = head(states, edges[name], inner)
            features.append(sums)
        if self.boundary_scores:
            features.append(boundary_flags(states, edges["chain"]))
        unary = self.unary(torch.cat(features, dim=1))
        if dropout:
            unary[:, 0] -= _OUTSIDE_HANDICAP
        return unary, tables

    @torch.no_grad()
    def inherit(self, smaller: "TypedHeads") -> None:
        """Take the weights of heads with fewer types. A new type starts as a weak mean of those."""
        old = len(smaller.unary.types)
        theirs = smaller.state_dict()
        for name, mine in self.state_dict().items():
            mine[tuple(map(slice, theirs[name].shape))] = theirs[name]
        by_type: list[Tensor] = [self.unary.types, self.unary.tags]
        for head in cast(Iterable[TypedPairHead], self.groups.values()):
            by_type += [t[BONUS] for t in (head.weight, head.bias) if t is not None]
        for weights in by_type if old else ():
            weights[old:] = weights[:old].mean(0)
        self.unary.types[old:, :, -1] -= NEW_TAG_HANDICAP
        self.unary.dormant[1 + PLACES * old :] = _DORMANT

    @torch.no_grad()
    def blend(self, old: "TypedHeads", likeness: Tensor) -> None:
        """Take the weights of heads with other types, mixed by `likeness` [new, old + fine].

        Each row sums to 1. Edges know no fine types, and take those for the mean of the old.
        """
        weights = {name: old.state_dict()[name] for name in self.state_dict()}
        weights["unary.dormant"] = self.unary.dormant
        n_old = len(old.unary.types)
        likeness, fine = likeness[:, :n_old], likeness[:, n_old:]
        on_edges = likeness + fine.sum(1, keepdim=True) / n_old
        for name, theirs in weights.items():
            if name in ("unary.types", "unary.tags"):
                weights[name] = torch.tensordot(likeness, theirs, dims=1)
            elif name.startswith("groups.") and ".ends." not in name:
                weights[name] = torch.cat([theirs[: BONUS.start], on_edges @ theirs[BONUS]])
        if old.fine is not None and fine.numel():
            # Only a tag's lead over O means the same in both tasks.
            leads = old.fine.tags + old.fine.types + old.fine.places - old.fine.outside
            rows = leads + old.unary.outside - old.unary.places
            weights["unary.tags"] += torch.tensordot(fine, rows, dims=1)
        self.load_state_dict(weights)
