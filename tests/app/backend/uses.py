"""The ways in which people use torch.compile, each against eager PyTorch."""

import copy
import os
import tempfile
from unittest import mock

import common
import torch
import torch.nn.functional as F
from common import (
    DEVICE,
    Block,
    blocks,
    compiled,
    loss_and_gradients,
    normal,
    runs_native_kernels,
    trains_as_eager,
)
from torch import nn
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def graph_breaks_and_recompiles():
    def function(x):
        y = F.softmax(x * 2, -1)
        torch._dynamo.graph_break()
        return (y.sort(-1).values + x).tanh().sum(0)

    ours = compiled(function)
    with runs_native_kernels():
        assert_close(ours(x := normal(8, 16)), function(x))
    for rows in (9, 12, 8):  # The sizes are symbolic from here on.
        assert_close(ours(x := normal(rows, 16)), function(x))


def convolutions_and_eval():
    layers = [
        nn.Conv2d(8, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 8, 1),
    ]
    model, x = nn.Sequential(*layers).to(DEVICE), normal(4, 8, 8, 8)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        function, twin = trains_as_eager(model, x)
        model.eval()
        with torch.no_grad(), runs_native_kernels():
            assert_close(function(x), twin.eval()(x), rtol=1e-4, atol=1e-4)


def autocast():
    class Mixed(Block):
        def forward(self, x):
            with torch.autocast(DEVICE, dtype=torch.bfloat16):
                return super().forward(x)

    trains_as_eager(Mixed().to(DEVICE), normal(8, 16), tolerance=2e-2)


def checkpointing():
    class Checkpointed(Block):
        def forward(self, x):
            return checkpoint(super().forward, x, use_reentrant=False)

    trains_as_eager(nn.Sequential(Checkpointed(), Checkpointed()).to(DEVICE), normal(8, 16))


def cuda_graphs():
    trains_as_eager(blocks(), normal(8, 16), steps=4, mode="reduce-overhead")


def dropout_follows_the_seed():
    def function(x):
        return F.dropout(x.exp(), 0.25)

    x, ours = normal(64, 256).requires_grad_(), compiled(function)
    results = []
    with runs_native_kernels():
        for seed in (1, 1, 2):  # The first compiles and tunes.
            torch.manual_seed(seed)
            y = ours(x)
            (gradient,) = torch.autograd.grad(y.sum(), x)
            assert_close(gradient, y.detach())
            results.append((y.detach(), torch.rand(4, device=DEVICE), torch.rand(4)))
    assert_close(results[0], results[1], rtol=0, atol=0)
    assert not torch.equal(results[0][0], results[2][0])
    assert 0.23 < (results[0][0] == 0).float().mean() < 0.27


def writes_into_inputs():
    def function(cache, position, x, total):
        cache.index_copy_(0, position, x.sin())
        total.add_(x.sum())
        return cache * 2, x[1:].cos()

    inputs = [normal(8, 5), torch.tensor([2, 6], device=DEVICE), normal(2, 5), normal(3)[1:2]]
    twins = [each.clone() for each in inputs]
    with runs_native_kernels():
        assert_close(compiled(function)(*inputs), function(*twins))
    assert_close(inputs, twins)


@torch.library.custom_op("tests::increment", mutates_args=["x"])
def increment(x: torch.Tensor) -> None:
    x.add_(1)


def keeps_the_order_of_writes():
    def diagonal(x, _w, _mask):
        x.mul_(2).fill_diagonal_(0)

    def custom(x, _w, _mask):
        increment(x.mul_(2))

    def masked(x, w, mask):
        product, shares = x @ w, x.softmax(-1)
        earlier = (product + 1) * shares.log()
        product[mask], shares[mask] = 0, 0
        return earlier * 2 + product + shares

    def aliased(x, w, _mask):
        product = x @ w
        return product * 2 + torch.view_as_real(torch.view_as_complex(product.view(8, 4, 2))).view(8, 8).t()

    for function in (diagonal, custom, masked, aliased):
        inputs = [normal(8, 8), normal(8, 8), normal(8, 8) > 0]
        twins = [each.clone() for each in inputs]
        assert_close((compiled(function)(*inputs), inputs), (function(*twins), twins), rtol=1e-4, atol=1e-4)


def a_recomputed_dropout_draws_the_same_mask():
    x = normal(16, 64).requires_grad_()
    y = compiled(lambda x: checkpoint(lambda x: F.dropout(x.exp(), 0.5), x, use_reentrant=False))(x)
    with mock.patch.dict(os.environ, FUSEBENCH_KEEP="inductor"):  # The backward compiles only now.
        assert_close(torch.autograd.grad(y.sum(), x)[0], y.detach())


def inputs_that_lie_otherwise():
    def function(x, y):
        return (x * y).sum(1), torch.cat([x.relu(), y + 1], 1).t()

    ours = compiled(function, dynamic=False)
    with runs_native_kernels():
        for x in (normal(8, 16), normal(129)[1:].view(8, 16), normal(16, 8).t(), normal(1, 16).expand(8, 16)):
            results, expected = ours(x, y := normal(8, 16)), function(x, y)
            assert_close(results, expected, check_stride=True)


def users_own_passes():
    class SineForCosine(CustomGraphPass):
        def __call__(self, graph):
            for node in graph.find_nodes(op="call_function", target=torch.ops.aten.cos.default):
                node.target = torch.ops.aten.sin.default

        def uuid(self):
            return "sine for cosine"

    x = normal(8, 16)
    with runs_native_kernels(), torch._inductor.config.patch(post_grad_custom_post_pass=SineForCosine()):
        assert_close(compiled(lambda x: x.cos() + 1)(x), x.sin() + 1)
    with runs_native_kernels():
        options = {"post_grad_custom_pre_pass": SineForCosine()}
        assert_close(compiled(lambda x: x.cos() + 2, options=options)(x), x.sin() + 2)


def plain_inductor_is_left_alone():
    x = normal(8, 16)
    with runs_native_kernels():
        compiled(lambda x: x.exp() + 1)(x)
    before = common.launches
    assert_close(torch.compile(lambda x: x.exp() + 1)(x), x.exp() + 1)
    assert common.launches == before


def train_rank(rank, ranks, folder):
    from torch.distributed.fsdp import fully_shard

    os.environ.update(RANK=str(rank), WORLD_SIZE=str(ranks))
    protocol = "gloo" if DEVICE == "cpu" else "nccl"
    torch.distributed.init_process_group(protocol, f"file://{folder}/ranks", rank=rank, world_size=ranks)
    torch.manual_seed(0)
    twin, x = blocks(3, 4096), normal(ranks, 4, 4096)  # Several buckets, at which Dynamo splits the graph.
    replica, sharded = copy.deepcopy(twin), copy.deepcopy(twin)
    expected = loss_and_gradients(twin, twin, x)[1]
    with runs_native_kernels():
        function = compiled(nn.parallel.DistributedDataParallel(replica, bucket_cap_mb=1))
        assert_close(loss_and_gradients(replica, function, x[rank])[1], expected)
    mesh = torch.distributed.init_device_mesh(DEVICE, (ranks,))
    for block in sharded:
        block.compile(backend="fusebench")
        fully_shard(block, mesh=mesh)
    fully_shard(sharded, mesh=mesh)
    with runs_native_kernels():
        assert_close(
            [each.full_tensor() for each in loss_and_gradients(sharded, sharded, x[rank])[1]], expected
        )
    torch.distributed.destroy_process_group()


def ddp_and_fsdp():
    ranks = 2 if DEVICE == "cpu" else 1
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train_rank, (ranks, folder), nprocs=ranks)


if __name__ == "__main__":
    common.run_cases(globals())
