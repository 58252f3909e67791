"""For findings.py: a step with each kind of finding, and the same step with its advice followed.

Each function's name is the kind, and its docstring says what mending it means.
"""

import itertools
import os
import time

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
STEPS = {}


def slow_step(make):
    STEPS[make.__name__] = make
    return make


def normal(*sizes, **options):
    return torch.randn(sizes, device=DEVICE, dtype=torch.bfloat16, **options)


def mlp(width, layers):
    parts = (
        each for _ in range(layers) for each in (nn.LayerNorm(width), nn.Linear(width, width), nn.GELU())
    )
    return nn.Sequential(*parts).to(DEVICE, torch.bfloat16)


def serving(function, *inputs, **options):
    compiled = torch.compile(function, **options)
    return torch.no_grad()(lambda: compiled(*inputs))


def training(function, *inputs):
    """Its step returns the loss."""
    compiled = torch.compile(function)
    learned = [*function.parameters()] if isinstance(function, nn.Module) else inputs

    def step():
        loss = compiled(*inputs).mean()
        torch.autograd.grad(loss, learned)
        return loss

    return step


def backend(mended):
    return "fusebench" if mended else "inductor"


@slow_step
def host_bound(mended):
    """`mode="reduce-overhead"` for a small MLP"""
    return serving(mlp(1024, 12), normal(16, 1024), mode="reduce-overhead" if mended else "default")


@slow_step
def sync(mended):
    """No `.item()` on the loss"""
    step = training(mlp(2048, 4), normal(32768, 2048))
    return step if mended else lambda: step().item()


@slow_step
def graph_break(mended):
    """No `print` between two layers"""
    first, second, log = mlp(1024, 2), mlp(1024, 2), open(os.devnull, "w")  # noqa: SIM115

    def forward(x):
        x = first(x)
        if not mended:
            print("halfway", file=log)
        return second(x)

    return serving(forward, normal(16, 1024))


@slow_step
def recompile(mended):
    """Sequences padded to one length"""
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 10_000
    x, lengths = normal(64, 8192), itertools.count(4096 + os.getpid() % 2048)  # No cache has them.
    compiled = torch.compile(lambda x: x.softmax(-1), dynamic=False)
    return lambda: compiled(x if mended else x[:, : next(lengths)].contiguous())


class SlowStorage(torch.utils.data.IterableDataset):
    def __iter__(self):
        while True:
            time.sleep(0.001)
            yield torch.zeros(2048)


@slow_step
def data_loading(mended):
    """Four workers for the `DataLoader`"""
    x = normal(32768, 2048)
    step = training(mlp(2048, 4), x)
    batches = iter(torch.utils.data.DataLoader(SlowStorage(), batch_size=12, num_workers=4 * mended))

    def load_and_step():
        x[:12] = next(batches).to(DEVICE)
        step()

    return load_and_step


@slow_step
def host_code(mended):
    """A sum in Python moved out of the loop"""
    step = training(mlp(2048, 4), normal(32768, 2048))

    def count_and_step():
        if not mended:
            sum(range(500_000))
        step().item()

    return count_and_step


@slow_step
def dense_causal_mask(mended):
    """`is_causal=True`"""

    def attend(q, k, v):
        places = torch.arange(2048, device=DEVICE)
        mask = None if mended else places <= places[:, None]
        return F.scaled_dot_product_attention(q, k, v, mask, is_causal=mended)

    return training(attend, *(normal(8, 16, 2048, 128, requires_grad=True) for _ in range(3)))


@slow_step
def repeated_heads(mended):
    """`enable_gqa=True`"""

    def attend(q, k, v):
        if not mended:
            k, v = k.repeat_interleave(4, 1), v.repeat_interleave(4, 1)
        return F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=mended)

    return serving(attend, *(normal(32, heads, 1024, 128) for heads in (32, 8, 8)))


@slow_step
def convolution_as_matmul(mended):
    """A linear layer over the patches"""
    images, layers = normal(256, 3, 224, 224), mlp(768, 2)

    def embed(weight):
        if not mended:
            return layers(F.conv2d(images, weight, stride=16).flatten(2).transpose(1, 2))
        patches = images.reshape(256, 3, 14, 16, 14, 16).permute(0, 2, 4, 1, 3, 5)
        return layers(F.linear(patches.reshape(256, 196, 768), weight.flatten(1)))

    return training(embed, normal(768, 3, 16, 16, requires_grad=True))


@slow_step
def layout_copies(mended):
    """Weights in channels-last"""
    parts = (each for _ in range(8) for each in (nn.Conv2d(1024, 1024, 3, padding=1, bias=False), nn.ReLU()))
    model = nn.Sequential(*parts).to(DEVICE, torch.bfloat16)
    model.to(memory_format=torch.channels_last if mended else torch.contiguous_format)
    return serving(model, normal(32, 1024, 14, 14).contiguous(memory_format=torch.channels_last))


@slow_step
def missed_fusion(mended):
    """The backend, for GELU after a matmul"""
    layers = [nn.Linear(768, 3072, device=DEVICE, dtype=torch.bfloat16) for _ in range(8)]
    inputs = [normal(16384, 768) for _ in layers]

    def forward():
        return [F.gelu(layer(x), approximate="tanh") for layer, x in zip(layers, inputs, strict=True)]

    return serving(forward, backend=backend(mended))


@slow_step
def scatter_copies(mended):
    """`index_put_` for `index_put`"""

    def scatter(cache, rows, values):
        return (cache.index_put_ if mended else cache.index_put)((rows,), values)

    rows = torch.arange(0, 512, 2, device=DEVICE)
    return serving(scatter, normal(65536, 4096), rows, normal(256, 4096))


@slow_step
def below_copy_rate(mended):
    """The backend, for a wide softmax"""
    return serving(lambda x: x.softmax(-1), normal(8192, 32768), backend=backend(mended))


@slow_step
def spills(mended):
    """The backend, for 60 sums in one kernel"""

    def products(weight, *tensors):
        return [(weight * each).sum(-1) for each in tensors]

    return serving(products, *(normal(1024, 16384) for _ in range(61)), backend=backend(mended))


@slow_step
def faster_config(mended):
    """Inductor's kernel with its tuned config"""
    os.environ["FUSEBENCH_KEEP"] = "inductor"
    return serving(lambda x: x.log_softmax(-1), normal(8192, 50304), backend=backend(mended))


@slow_step
def communication(mended):
    """Gradients summed over the ranks in every tenth step"""
    step, numbers = training(mlp(64, 2), normal(64, 64)), itertools.count()
    gradients = torch.zeros(8 << 20, device=DEVICE)

    def step_and_sum():
        step()
        if not mended or next(numbers) % 10 == 0:
            dist.all_reduce(gradients)

    return step_and_sum


@slow_step
def late_rank(mended):
    """No logging in the second rank's loop"""
    step = training(mlp(64, 2), normal(64, 64))

    def step_and_sum():
        if not mended and dist.get_rank() == 1:
            time.sleep(0.02)
        dist.all_reduce(step().detach())

    return step_and_sum
