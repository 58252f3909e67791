"""What the backend's cases share. Each file here runs as `FILE DEVICE CASE...`, for backend_test.cpp."""

import contextlib
import copy
import sys

import torch
import torch.nn.functional as F
from fusebench.runtime import _regions
from torch import nn
from torch.testing import assert_close

DEVICE = sys.argv[1]
launches = 0


def counting(make_launcher):
    def make(*arguments):
        launcher = make_launcher(*arguments)

        def launch(*tensors):
            global launches
            launches += 1
            launcher(*tensors)

        return launch

    return make


_regions.make_launcher = counting(_regions.make_launcher)


@contextlib.contextmanager
def runs_native_kernels():
    before = launches
    yield
    assert launches > before, "no native kernel ran"


def compiled(function, **settings):
    return torch.compile(function, backend="fusebench", **settings)


def normal(*sizes):
    return torch.randn(sizes, device=DEVICE)


class Block(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(width), nn.Linear(width, 32), nn.Linear(32, width)

    def forward(self, x):
        return x + self.down(F.gelu(self.up(self.norm(x))))


def blocks(count=2, width=16):
    return nn.Sequential(*(Block(width) for _ in range(count))).to(DEVICE)


def loss_and_gradients(model, function, *inputs):
    model.zero_grad()
    loss = function(*inputs).float().square().mean()
    loss.backward()
    return loss.detach().clone(), [each.grad.clone() for each in model.parameters()]


def trains_as_eager(model, *inputs, steps=2, tolerance=1e-4, **settings):
    twin = copy.deepcopy(model)
    function = compiled(model, **settings)
    with runs_native_kernels():
        for _ in range(steps):
            expected = loss_and_gradients(twin, twin, *inputs)
            assert_close(
                loss_and_gradients(model, function, *inputs), expected, rtol=tolerance, atol=tolerance
            )
    assert_close(model.state_dict(), twin.state_dict(), rtol=tolerance, atol=tolerance)
    return function, twin


def run_cases(cases):
    for name in sys.argv[2:]:
        torch.manual_seed(0)
        torch.compiler.reset()
        cases[name]()
        print(name, "passed", flush=True)
