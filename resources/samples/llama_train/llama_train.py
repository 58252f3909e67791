"""The demo's model: training steps of a Llama-type decoder of four layers, on random tokens."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn

LAYERS, WIDTH, HIDDEN, VOCABULARY = 4, 2048, 5632, 32000
HEADS, SHARED_HEADS, HEAD_WIDTH = 16, 4, 128
BATCH, LENGTH = 4, 2048


def rotate(x: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    first, second = x.chunk(2, dim=-1)
    return (x * angles.cos() + torch.cat([-second, first], dim=-1) * angles.sin()).to(x.dtype)


class Attention(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(WIDTH, HEADS * HEAD_WIDTH, bias=False)
        self.key = nn.Linear(WIDTH, SHARED_HEADS * HEAD_WIDTH, bias=False)
        self.value = nn.Linear(WIDTH, SHARED_HEADS * HEAD_WIDTH, bias=False)
        self.out = nn.Linear(HEADS * HEAD_WIDTH, WIDTH, bias=False)

    def forward(self, x: torch.Tensor, angles: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        q = self.query(x).unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)
        k = self.key(x).unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)
        v = self.value(x).unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)
        q, k = rotate(q, angles), rotate(k, angles)
        k = k.repeat_interleave(HEADS // SHARED_HEADS, dim=1)
        v = v.repeat_interleave(HEADS // SHARED_HEADS, dim=1)
        mixed = F.scaled_dot_product_attention(q, k, v, attn_mask=mask)
        return self.out(mixed.transpose(1, 2).flatten(2))


class Mlp(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.up = nn.Linear(WIDTH, HIDDEN, bias=False)
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        hidden = F.silu(self.gate(x)) * self.up(x)
        return self.down(hidden)


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.attention = nn.RMSNorm(WIDTH), Attention()
        self.mlp_norm, self.mlp = nn.RMSNorm(WIDTH), Mlp()

    def forward(self, x: torch.Tensor, angles: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        x = x + self.attention(self.attention_norm(x), angles, mask)
        return x + self.mlp(self.mlp_norm(x))


class Llama(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.norm, self.head = nn.RMSNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)
        frequencies = 10000 ** -(torch.arange(0, HEAD_WIDTH, 2) / HEAD_WIDTH)
        self.angles = nn.Buffer(torch.outer(torch.arange(LENGTH), frequencies).repeat(1, 2))

    def forward(self, tokens: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        places = torch.arange(LENGTH, device=tokens.device)
        mask = places[None, :] <= places[:, None]
        x = self.words(tokens)
        for layer in self.layers:
            x = layer(x, self.angles, mask)
        logits = self.head(self.norm(x))
        return F.cross_entropy(logits.flatten(0, 1), targets.flatten())


with torch.device("cuda"):
    model = Llama()
    batch = [torch.randint(0, VOCABULARY, (BATCH, LENGTH)) for _ in range(2)]
compiled = torch.compile(model)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
losses = []
for _ in range(60):
    with torch.autocast("cuda", torch.bfloat16):
        loss = compiled(*batch)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
