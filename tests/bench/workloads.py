"""PyTorch programs for the benchmarks. tests/fixtures/suite has the FX graphs of the memory-bound suite."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import torch
import torch.nn.functional as F
from torch import nn


@dataclass
class Workload:
    function: Callable
    arguments: tuple
    trains: bool = False
    inductor_config: dict = field(default_factory=dict)
    gradient: torch.Tensor | None = None

    def leaves(self):
        parameters = list(self.function.parameters()) if isinstance(self.function, nn.Module) else []
        return [tensor for tensor in (*self.arguments, *parameters) if tensor.requires_grad and self.trains]

    def step(self, function):
        """Runs a form of the function, and the backward if it trains. Returns the outputs and gradients."""
        with torch.set_grad_enabled(self.trains):
            result = function(*self.arguments)
        if not self.trains:
            return list(result) if isinstance(result, tuple) else [result]
        if self.gradient is None:
            self.gradient = torch.randn_like(result)
        return [result.detach(), *torch.autograd.grad(result, self.leaves(), self.gradient.to(result.dtype))]

    def compiled(self, options):
        return torch.compile(self.function, dynamic=False, options=self.inductor_config | options)


def by_name(*builders):
    return {build.__name__: build for build in builders}


def normal(*shape, dtype=torch.bfloat16, grad=False):
    """On the default device."""
    return torch.randn(shape, dtype=dtype, requires_grad=grad)


def rms_norm(x, weight):
    wide = x.float()
    return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * weight


def rotate(x, cos, sin):
    front, back = x.chunk(2, dim=-1)
    return x * cos + torch.cat((-back, front), dim=-1) * sin


def rmsnorm_residual():
    def run(x, residual, weight):
        total = x + residual
        return rms_norm(total, weight), total

    return Workload(run, (normal(16384, 4096), normal(16384, 4096), normal(4096)))


def softmax_wide():
    return Workload(lambda x: (x * 0.125).softmax(-1), (normal(4096, 32768),))


def bias_gelu():
    return Workload(lambda x, bias: F.gelu(x + bias, approximate="tanh"), (normal(16384, 3072), normal(3072)))


def rope():
    return Workload(
        lambda q, k, cos, sin: (rotate(q.transpose(1, 2), cos, sin), rotate(k.transpose(1, 2), cos, sin)),
        (normal(8, 2048, 32, 128), normal(8, 2048, 8, 128), normal(2048, 128), normal(2048, 128)),
    )


def column_sums():
    return Workload(
        lambda g, x: ((g * x).float().sum(0), g.float().sum(0)), (normal(32768, 1024), normal(32768, 1024))
    )


def layernorm_train():
    layer = nn.LayerNorm(1024, dtype=torch.bfloat16)
    return Workload(layer, (normal(32768, 1024, grad=True),), trains=True)


def cross_entropy_train():
    arguments = (normal(4096, 50304, grad=True), torch.randint(0, 50304, (4096,)))
    return Workload(lambda x, target: F.cross_entropy(x.float(), target), arguments, trains=True)


def loop_order_on():
    def run(x, scale):
        y = (x.float() * scale).clamp(-448, 448).to(torch.float16)
        return x.abs().amax(), y, y.t().contiguous()

    arguments = (normal(8192, 4096), normal(1, dtype=torch.float32))
    return Workload(run, arguments, inductor_config={"loop_ordering_after_fusion": True})


SUITE = by_name(
    rmsnorm_residual,
    softmax_wide,
    bias_gelu,
    rope,
    column_sums,
    layernorm_train,
    cross_entropy_train,
    loop_order_on,
)


def loop_order_off():
    return replace(loop_order_on(), inductor_config={"loop_ordering_after_fusion": False})


def benchmark_fusion():
    def run(x, y):
        shares = x.softmax(-1)
        spread = (shares * y).float().var(-1, keepdim=True)
        return (shares.t().contiguous() + 1).sum(-1), torch.tanh(y * spread), (x * y).sum(0)

    return Workload(run, (normal(4096, 4096), normal(4096, 4096)))


# Their native plans have a higher computed peak than Inductor's.
HIGHER_PEAKS = by_name(loop_order_off, benchmark_fusion)


def matmul_epilogue():
    def run(x, first, second, bias):
        return torch.sigmoid(torch.relu(x @ first.t() + bias) @ second) * 2

    return Workload(run, (normal(16384, 128), normal(2048, 128), normal(2048, 256), normal(2048)))


def gpt2_mlp_up():
    def run(x, weight, bias):
        return F.gelu(F.linear(x, weight, bias), approximate="tanh")

    return Workload(run, (normal(8192, 768), normal(3072, 768), normal(3072)))


def lora_update():
    def run(base, low, up):
        return base + (low @ up.t()) * 0.5

    return Workload(run, (normal(8192, 4096), normal(8192, 16), normal(4096, 16)))


MATMULS = by_name(matmul_epilogue, gpt2_mlp_up, lora_update)


class GptBlock(nn.Module):
    def __init__(self, width=768, heads=12):
        super().__init__()
        self.heads = heads
        self.ln1, self.ln2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        batch, length, width = x.shape
        parts = self.qkv(self.ln1(x)).split(width, dim=2)
        q, k, v = (part.view(batch, length, self.heads, -1).transpose(1, 2) for part in parts)
        scores = (q @ k.transpose(-1, -2)) * (q.shape[-1] ** -0.5)
        keep = torch.ones(length, length, dtype=torch.bool, device=x.device).tril()
        mixed = scores.masked_fill(~keep, float("-inf")).softmax(-1) @ v
        x = x + self.proj(mixed.transpose(1, 2).reshape(batch, length, width))
        return x + self.down(F.gelu(self.up(self.ln2(x)), approximate="tanh"))


class LlamaLayer(nn.Module):
    def __init__(self, width=2048, heads=16, hidden=5632):
        super().__init__()
        self.heads = heads
        self.n1, self.n2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))
        self.q, self.k, self.v, self.o = (nn.Linear(width, width, bias=False) for _ in range(4))
        self.gate, self.up = nn.Linear(width, hidden, bias=False), nn.Linear(width, hidden, bias=False)
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x, cos, sin):
        batch, length, width = x.shape
        h = rms_norm(x, self.n1)
        q, k, v = (
            each(h).view(batch, length, self.heads, -1).transpose(1, 2) for each in (self.q, self.k, self.v)
        )
        mixed = F.scaled_dot_product_attention(rotate(q, cos, sin), rotate(k, cos, sin), v, is_causal=True)
        x = x + self.o(mixed.transpose(1, 2).reshape(batch, length, width))
        h = rms_norm(x, self.n2)
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


def gpt_block_infer():
    return Workload(GptBlock().bfloat16().eval(), (normal(8, 1024, 768),))


def llama_layer_train():
    arguments = (normal(4, 2048, 2048, grad=True), normal(2048, 128), normal(2048, 128))
    return Workload(LlamaLayer().bfloat16(), arguments, trains=True)


MODELS = by_name(gpt_block_infer, llama_layer_train)
