"""Flair's character language models, described by plain values so that they save as safetensors."""

from typing import Any

import flair
import torch
from flair.data import Dictionary, Sentence
from flair.embeddings import FlairEmbeddings
from flair.models import LanguageModel
from torch import Tensor, nn

# Arguments of LanguageModel, which keeps each under the same name.
_SIZES = "is_forward_lm", "hidden_size", "nlayers", "embedding_size", "nout", "recurrent_type"
_SENTENCES_TOGETHER = 32


class FlairModels(nn.Module):
    def __init__(self, descriptions: list[dict[str, Any]]) -> None:
        super().__init__()
        self.models: Any = nn.ModuleList(
            _untrained(f"model-{k}", **values) for k, values in enumerate(descriptions)
        )
        self.requires_grad_(False)

    def forward(self, sentences: list[list[str]]) -> Tensor:
        """[words, width]: the models' states side by side."""
        self.to(flair.device)  # Flair sends its inputs there, wherever the pipeline is.
        parts = []
        for first in range(0, len(sentences), _SENTENCES_TOGETHER):
            batch = [Sentence(words) for words in sentences[first : first + _SENTENCES_TOGETHER]]
            tokens = [token for sentence in batch for token in sentence]
            columns = []
            for model in self.models:
                model.embed(batch)
                columns.append(torch.stack([token.get_embedding([model.name]) for token in tokens]))
            parts.append(torch.cat(columns, dim=1))
        return torch.cat(parts)


def fetch(names: list[str]) -> tuple[list[dict[str, Any]], dict[str, Tensor]]:
    """The descriptions and the weights of a `FlairModels` of these models, by name or by path."""
    models = [FlairEmbeddings(name) for name in names]
    descriptions = [
        {name: getattr(model.lm, name) for name in (*_SIZES, "document_delimiter")}
        | {"characters": model.lm.dictionary.get_items(), "is_lower": model.is_lower}
        for model in models
    ]
    return descriptions, nn.ModuleList(models).state_dict(prefix="models.")


def _untrained(name: str, characters: list[str], is_lower: bool, **sizes: Any) -> FlairEmbeddings:
    dictionary = Dictionary(add_unk=False)
    for character in characters:
        dictionary.add_item(character)
    model = LanguageModel(dictionary, **sizes, dropout=0.0, has_decoder=False)
    return FlairEmbeddings(model, name=name, is_lower=is_lower)
