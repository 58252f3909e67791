"""PyTorch programs for the benchmarks. tests/fixtures/suite has the FX graphs of the memory-bound suite."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F


@dataclass
class Workload:
    function: Callable
    arguments: tuple
    trains: bool = False
    inductor_config: dict = field(default_factory=dict)

    def compiled_step(self, options):
        """A function that runs the compiled forward, and the backward if it trains."""
        compiled = torch.compile(self.function, dynamic=False, options=self.inductor_config | options)
        parameters = list(self.function.parameters()) if isinstance(self.function, torch.nn.Module) else []
        gradient = None

        def step():
            nonlocal gradient
            with torch.set_grad_enabled(self.trains):
                result = compiled(*self.arguments)
            if self.trains:
                for tensor in (*self.arguments, *parameters):
                    tensor.grad = None
                gradient = torch.randn_like(result) if gradient is None else gradient
                result.backward(gradient)
            return result

        return step


def normal(*shape, dtype=torch.bfloat16, grad=False):
    return torch.randn(shape, device="cuda", dtype=dtype, requires_grad=grad)


def rmsnorm_residual():
    def run(x, residual, weight):
        total = x + residual
        wide = total.float()
        return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype) * weight, total

    return Workload(run, (normal(16384, 4096), normal(16384, 4096), normal(4096)))


def softmax_wide():
    return Workload(lambda x: (x * 0.125).softmax(-1), (normal(4096, 32768),))


def bias_gelu():
    return Workload(lambda x, bias: F.gelu(x + bias, approximate="tanh"), (normal(16384, 3072), normal(3072)))


def rope():
    def rotate(x, cos, sin):
        front, back = x.chunk(2, dim=-1)
        return x * cos + torch.cat((-back, front), dim=-1) * sin

    return Workload(
        lambda q, k, cos, sin: (rotate(q.transpose(1, 2), cos, sin), rotate(k.transpose(1, 2), cos, sin)),
        (normal(8, 2048, 32, 128), normal(8, 2048, 8, 128), normal(2048, 128), normal(2048, 128)),
    )


def column_sums():
    return Workload(
        lambda g, x: ((g * x).float().sum(0), g.float().sum(0)), (normal(32768, 1024), normal(32768, 1024))
    )


def layernorm_train():
    layer = torch.nn.LayerNorm(1024, device="cuda", dtype=torch.bfloat16)
    return Workload(layer, (normal(32768, 1024, grad=True),), trains=True)


def cross_entropy_train():
    arguments = (normal(4096, 50304, grad=True), torch.randint(0, 50304, (4096,), device="cuda"))
    return Workload(lambda x, target: F.cross_entropy(x.float(), target), arguments, trains=True)


def loop_order_on():
    def run(x, scale):
        y = (x.float() * scale).clamp(-448, 448).to(torch.float16)
        return x.abs().amax(), y, y.t().contiguous()

    arguments = (normal(8192, 4096), normal(1, dtype=torch.float32))
    return Workload(run, arguments, inductor_config={"loop_ordering_after_fusion": True})


SUITE = {
    build.__name__: build
    for build in (
        rmsnorm_residual,
        softmax_wide,
        bias_gelu,
        rope,
        column_sums,
        layernorm_train,
        cross_entropy_train,
        loop_order_on,
    )
}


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


MATMULS = {build.__name__: build for build in (matmul_epilogue, gpt2_mlp_up, lora_update)}
