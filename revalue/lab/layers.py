"""The layers of the papers' price networks."""

from typing import Literal

import torch
from torch import Tensor, nn

Equipment = Literal["none", "projection", "mean", "attention"]
TEXT_SIZE, OPTION_SIZE, PHOTO_SIZE = 6, 32, 32
HEADS = 2
HIDDEN = 256, 128
DROPOUT = 0.1


class Projection(nn.Linear):
    """Each option as +1 or -1, through one tanh layer."""

    def __init__(self, options: int) -> None:
        super().__init__(options, OPTION_SIZE)

    def forward(self, has: Tensor) -> Tensor:
        return torch.tanh(super().forward(2 * has - 1))


class MeanEmbedding(nn.Module):
    """Each option has one embedding for its presence and one for its absence."""

    def __init__(self, options: int) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(torch.randn(2 * options, OPTION_SIZE))

    def forward(self, has: Tensor) -> Tensor:
        return self.pooled(torch.cat([has, 1 - has], dim=1)) / has.shape[1]

    def pooled(self, chosen: Tensor) -> Tensor:
        return chosen @ self.embeddings


class SelfAttention(MeanEmbedding):
    """The mean of a car's embeddings after multi-head self-attention.

    All cars draw from the same embeddings, so each pair's score is computed once a batch, not once a car.
    """

    def __init__(self, options: int) -> None:
        super().__init__(options)
        self.inner = nn.Linear(OPTION_SIZE, 3 * OPTION_SIZE)
        self.outer = nn.Linear(OPTION_SIZE, OPTION_SIZE, bias=False)

    def pooled(self, chosen: Tensor) -> Tensor:
        queries, keys, values = self.inner(self.embeddings).view(len(self.embeddings), 3, HEADS, -1).permute(1, 2, 0, 3)
        affinity = torch.softmax(queries @ keys.mT / keys.shape[-1] ** 0.5, dim=-1)
        totals = (chosen @ affinity.mT).clamp_min(1e-12)
        attended = chosen * ((chosen / totals) @ affinity)
        return self.outer((attended @ values).transpose(0, 1).flatten(1))


class Standard(nn.Module):
    """Z-scores, by the training rows."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def learn(self, rows: Tensor) -> None:
        if len(self.mean):
            self.mean[:], self.spread[:] = rows.mean(0), rows.std(0, correction=0).clamp_min(0.02)

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / self.spread


class Layers(nn.Module):
    """Numbers, an embedding of each text, the equipment and a photo's features go through dense layers."""

    def __init__(
        self, numbers: int, texts: list[tuple[int, int]], equipment: Equipment, options: int, looks: int
    ) -> None:
        """`texts` gives each text's number of codes, and the size of its embedding."""
        super().__init__()
        self.numbers, self.looks = Standard(numbers), Standard(looks)
        self.texts = nn.ModuleList(
            nn.Embedding.from_pretrained(0.05 * torch.randn(size), freeze=False) for size in texts
        )
        kinds = {"projection": Projection, "mean": MeanEmbedding, "attention": SelfAttention}
        self.equipment = kinds[equipment](options) if equipment != "none" and options else None
        self.photo = nn.Sequential(self.looks, nn.Dropout(0.3), nn.Linear(looks, PHOTO_SIZE)) if looks else None
        self.backbone: nn.Module = nn.Identity()
        width = numbers + sum(size for _, size in texts) + OPTION_SIZE * bool(self.equipment) + PHOTO_SIZE * bool(looks)
        first, second = HIDDEN
        self.dense = nn.Sequential(
            nn.Linear(width, first),
            nn.SiLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(first, second),
            nn.SiLU(),
            nn.Linear(second, 1),
        )

    def forward(self, numbers: Tensor, codes: Tensor, has: Tensor, photo: Tensor) -> Tensor:
        """`photo` is a frozen backbone's features, or the pixels for one that trains."""
        parts = [self.numbers(numbers), *(text(own) for text, own in zip(self.texts, codes.T, strict=True))]
        parts += [self.equipment(has.float())] if self.equipment else []
        # Unshrunk, a thousand noisy features would drown the few columns beside them.
        parts += [0.1 * self.photo(self.backbone(photo))] if self.photo else []
        return self.dense(torch.cat(parts, dim=1)).squeeze(1)
