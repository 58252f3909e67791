"""The demo's model: training steps of GPT-2 small, in bf16, on random tokens."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import nn

LAYERS, WIDTH, HEADS, VOCABULARY, LENGTH, BATCH = 12, 768, 12, 50304, 1024, 8


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.proj = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = self.qkv(self.ln_1(x)).split(WIDTH, dim=2)
        q, k, v = (part.view(BATCH, LENGTH, HEADS, -1).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.proj(mixed.transpose(1, 2).reshape(BATCH, LENGTH, WIDTH))
        hidden = self.up(self.ln_2(x))
        hidden = F.gelu(hidden, approximate="tanh")
        return x + self.down(hidden)


class Gpt2(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.ln_f = nn.LayerNorm(WIDTH)
        nn.init.normal_(self.words.weight, std=0.02)

    def forward(self, tokens: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        x = self.words(tokens) + self.places(torch.arange(LENGTH, device=tokens.device))
        logits = F.linear(self.ln_f(self.blocks(x)), self.words.weight)
        return F.cross_entropy(logits.float().view(-1, VOCABULARY), targets.view(-1))


with torch.device("cuda"):
    model = Gpt2().bfloat16()
    batch = [torch.randint(0, VOCABULARY, (BATCH, LENGTH)) for _ in range(2)]
compiled = torch.compile(model)
for _ in range(24):
    compiled(*batch).backward()
    model.zero_grad()
    torch.cuda.synchronize()
