"""Each rewrite: where it fires and equals eager PyTorch, gradients included, and where it must not."""

import os
from unittest import mock

import common
import torch
import torch.nn.functional as F
from common import DEVICE, compiled, normal
from fusebench.backend import lowering, search
from fusebench.backend.rewrites import choosing, matmuls, splicing
from fusebench.backend.rewrites.convolutions import find_convolutions_of_patches
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.utils import run_and_get_code
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

LENGTH = 16


def fired(function, *inputs, runs=False, **settings):
    """The names of the rewrites that are made. If it `runs`, its results are checked too."""
    names, edit = [], choosing.Rewriter.edit

    def note(rewriter, choices):
        names.extend(each.key.rpartition("_")[0] for each in choices if each.verdict.kept == "native")
        edit(rewriter, choices)
        rewriter.module.graph.lint()

    def results(form):
        result = form(*inputs)
        leaves = [each for each in inputs if each.requires_grad]
        return [result, *(torch.autograd.grad(result.square().sum(), leaves) if leaves else ())]

    torch.compiler.reset()
    with (
        mock.patch.object(choosing.Rewriter, "edit", note),
        torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
    ):
        if runs:
            assert_close(
                results(compiled(function, **settings)),
                results(function),
                rtol=1e-3,
                atol=1e-3,
                check_stride=False,
                equal_nan=True,
            )
        else:
            with mock.patch.object(lowering.Lowering, "__init__", side_effect=InterruptedError):
                try:
                    compiled(function, **settings)(*inputs)
                except torch._dynamo.exc.ShortenTraceback as error:
                    assert isinstance(error.inner_exception, InterruptedError), error
    return names


def operands(heads=4, shared=4, queries=LENGTH, trains=True):
    sizes = [(heads, queries), (shared, LENGTH), (shared, LENGTH)]
    return [normal(2, *each, 8).requires_grad_(trains) for each in sizes]


def masked(rule):
    def function(q, k, v, *others):
        rows, columns = (torch.arange(each.shape[2], device=DEVICE) for each in (q, k))
        return F.scaled_dot_product_attention(q, k, v, rule(rows[:, None], columns, *others))

    return function


def repeated(tensor):
    return tensor[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2)


def masks():
    def unpacked(i, j):
        """As transformers finds sequences in positions."""
        sequences = (torch.diff(j, prepend=j[:1] - 1) != 1).cumsum(0)
        return (j <= i) & (sequences[i] == sequences[j])

    found = ["dense_causal_mask"]
    assert fired(masked(unpacked), *operands(), runs=True) == found
    assert fired(masked(lambda i, j: i + j >= 0), *operands(trains=False), runs=True) == found
    assert fired(masked(lambda i, j: j <= i), *operands(queries=8, trains=False), runs=True) == found
    assert fired(masked(lambda i, j: (j <= i) & (i - j < LENGTH)), *operands()) == found
    assert fired(masked(lambda i, j: torch.where(j <= i, 0, torch.finfo().min)), *operands()) == found
    for rule in (
        lambda i, j: (j <= i) & (i - j < LENGTH - 1),  # A sliding window.
        lambda i, j: (j <= i) & (i // 8 == j // 8),  # Packed.
        lambda i, j: (j <= i) & (j < 12),  # Padded.
        lambda i, j: j <= i + 1,  # Shifted.
        lambda i, j: torch.where(j <= i, 0.0, -100.0),
        lambda i, j: torch.where(j <= i, 0.1 * (j - i), -torch.inf),
        lambda i, j: (j <= i) | (torch.rand(LENGTH, device=DEVICE) < 1e-9),
        lambda i, j: torch.stack([j <= i, j <= i + 1])[:, None],
    ):
        assert fired(masked(rule), *operands()) == []
    keep = torch.ones(LENGTH, dtype=torch.bool, device=DEVICE)
    assert fired(masked(lambda i, j, keep: (j <= i) & keep), *operands(), keep) == []
    assert fired(masked(lambda i, j: j <= i + 8), *operands(queries=8)) == []
    assert fired(masked(lambda i, j: (j <= i) & (i - j < 64)), *operands(), dynamic=True) == []


def heads():
    def grouped(repeat):
        return lambda q, k, v, *mask: F.scaled_dot_product_attention(q, repeat(k), repeat(v), *mask)

    def both(q, k, v):
        return checkpoint(masked(lambda i, j: j <= i), q, repeated(k), repeated(v), use_reentrant=False)

    assert fired(both, *operands(shared=2), runs=True) == ["dense_causal_mask", "repeated_heads"]
    keep = normal(2, 1, 1, LENGTH) > -0.5
    one_query = operands(shared=2, queries=1, trains=False)
    assert fired(grouped(repeated), *one_query, keep, runs=True) == ["repeated_heads"]
    assert fired(grouped(lambda x: x.repeat_interleave(2, 1)), *operands(shared=2)) == ["repeated_heads"]
    assert fired(grouped(lambda x: x.repeat(1, 2, 1, 1)), *operands(shared=2)) == []
    assert (
        fired(grouped(lambda x: x[:, None].expand(-1, 2, -1, -1, -1).flatten(1, 2)), *operands(shared=2))
        == []
    )
    assert fired(grouped(lambda x: repeated(x) * 2), *operands(shared=2)) == []


def few_queries():
    def calls_library(queries, **settings):
        def step(q, keys, values, new, position, *mask):
            keys.index_copy_(2, position, new.cos())
            values.index_copy_(2, position, new.sin())
            return F.scaled_dot_product_attention(q, repeated(keys), repeated(values), *mask, **settings) + 1

        keep = normal(2, 1, queries, LENGTH) > -0.5
        keep[1, :, 0] = False
        inputs = [*operands(shared=2, queries=queries, trains=False), normal(2, 2, queries, 8)]
        inputs += [torch.arange(queries, device=DEVICE) + 3, *([] if "is_causal" in settings else [keep])]
        twins = [each.clone() for each in inputs]
        torch.compiler.reset()
        result, (wrapper,) = run_and_get_code(compiled(step), *inputs)
        assert_close((result, inputs), (step(*twins), twins), rtol=1e-3, atol=1e-3, check_stride=False)
        return "= torch.ops.aten._scaled_dot_product" in wrapper

    with mock.patch.dict(os.environ, FUSEBENCH_REWRITES_OFF="repeated_heads"):
        assert not calls_library(2, scale=0.7)
        with mock.patch("fusebench.backend.few_queries.MOST_REREAD_BYTES", 0):
            assert not calls_library(3)
        assert calls_library(2, is_causal=True)
        assert calls_library(8)


def shared_inputs():
    def attend(x, bias, *weights):
        q, k, v = (
            F.linear(x, each, own).view(4, 16, 2, 8).transpose(1, 2)
            for each, own in zip(weights, bias, strict=True)
        )
        return F.scaled_dot_product_attention(q, k, v)

    def gated(x, gate, up):
        return F.silu(F.linear(x, gate)) * F.linear(x, up)

    x, weights, biases = (
        normal(4, 16, 24),
        [normal(16, 24) / 4 for _ in range(3)],
        [normal(16) for _ in range(3)],
    )
    assert fired(lambda x, *w: attend(x, biases, *w), x, *weights, runs=True) == ["shared_input"]
    assert fired(gated, x, *weights[:2], runs=True) == ["shared_input"]
    assert fired(gated, x, weights[0].clone().requires_grad_(), weights[1]) == []
    assert fired(gated, x[:1], *weights[:2]) == []
    assert fired(lambda x, a, b: (F.linear(x, a), F.linear(x, b)), x, *weights[:2]) == []
    assert fired(lambda x, a, b: F.linear(x, a).flatten() + F.linear(x, b).flatten(), x, *weights[:2]) == []
    assert fired(lambda x, a, b: F.linear(x, a) + F.linear(x + 1, b), x, *weights[:2]) == []


def epilogues():
    def run(model, function):
        return common.loss_and_gradients(model, function, x)

    # On a GPU, large enough for Hopper's template.
    width = 128 if DEVICE == "cuda" else 16
    model = torch.nn.Sequential(
        torch.nn.Linear(width, 2 * width), torch.nn.GELU(), torch.nn.Linear(2 * width, 16)
    )
    model, x = model.to(DEVICE, torch.bfloat16), normal(3 * width - 8, width).bfloat16()
    kinds, choose = [], search.Search.choose

    def note(*given):
        sides = choose(*given)
        kinds.extend(kind for side in sides for kind in side.plan["kinds"])
        return sides

    with mock.patch.object(search.Search, "choose", note):
        assert_close(run(model, compiled(model)), run(model, model), rtol=2e-2, atol=2e-3)
    # On a GPU the other matmuls are kernels too: a short one the template, and the narrow ones the library.
    assert (kinds.count("template"), "library" in kinds) == ((2, False) if DEVICE == "cpu" else (3, True)), (
        kinds
    )


def convolutions():
    def patches(**settings):
        return lambda *given: F.conv2d(*given, **{"stride": (4, 2)} | settings).flatten(2).transpose(1, 2) + 1

    image, weight, bias = (normal(*sizes).requires_grad_() for sizes in ((2, 4, 9, 8), (6, 4, 4, 2), (6,)))
    found = ["convolution_as_matmul"]
    assert fired(patches(), image, weight, bias, runs=True) == found
    assert (
        fired(patches(), image.detach().contiguous(memory_format=torch.channels_last), weight, runs=True)
        == found
    )
    twice = lambda x, w: F.conv1d(F.conv1d(x, w, stride=2), w, stride=2)  # noqa: E731
    assert fired(twice, normal(2, 4, 16).requires_grad_(), normal(4, 4, 2), runs=True)
    for settings in ({"stride": 3}, {"stride": 4}, {"padding": 1}, {"dilation": 2}):
        assert fired(patches(**settings), image, weight) == []
    assert fired(patches(groups=2), image, normal(6, 2, 4, 2)) == []

    def residual(image, weight, block):
        shortcut = F.conv2d(image, weight, stride=(4, 2))
        return shortcut + F.conv2d(shortcut, block, padding=1)

    assert fired(residual, image, weight, normal(6, 6, 3, 3)) == []
    assert fired(residual, image.detach(), weight.detach(), normal(6, 6, 3, 3)) == found
    with mock.patch.dict(os.environ, FUSEBENCH_REWRITES_OFF="repeated_heads,convolution_as_matmul"):
        assert fired(patches(), image, weight) == []


def only_a_private_cast_makes_room():
    def room(function):
        graph = make_fx(function, tracing_mode="fake")(
            normal(2, 4, 8, 8), normal(6, 4, 2, 2).bfloat16()
        ).graph
        (rewrite,) = find_convolutions_of_patches(graph)
        return rewrite.room_bytes

    def cast(image):
        return torch.ops.prims.convert_element_type(image, torch.bfloat16)

    def patches(image, weight):
        return F.conv2d(cast(image), weight, stride=2)

    assert room(patches) == 2 * 4 * 8 * 8 * 2
    assert room(lambda image, weight: (patches(image, weight), F.conv2d(cast(image), weight))) == 0


def stems():
    def plain(image, weight, bias=None, stride=(2, 3)):
        return F.conv2d(image, weight, bias, stride, padding=(2, 0))

    def standardized(*given):
        return F.batch_norm(plain(*given), None, None, training=True).relu()

    image, found = normal(2, 3, 9, 8), ["few_channels"]
    whole, ragged, bias = (normal(*sizes).requires_grad_() for sizes in ((6, 3, 4, 6), (6, 3, 5, 4), (6,)))
    assert fired(plain, image.clone().requires_grad_(), whole, bias, runs=True) == found
    assert fired(standardized, image, ragged, bias, runs=True) == found
    with torch.autocast(DEVICE, torch.bfloat16):
        assert fired(standardized, image, ragged) == found
    wide = normal(2, 3, 9, 26).contiguous(memory_format=torch.channels_last)  # Its results lie side by side.
    assert fired(standardized, wide, ragged, bias, runs=True) == found
    for column in (4, 7):  # Beside a window, and beyond the last one.
        spoiled = normal(column, 3, 9, 8)  # Of another size, so that it comes from no cache.
        spoiled[0, 0, 4, column] = torch.inf
        assert fired(standardized, spoiled, ragged, runs=True) == found
        assert fired(plain, spoiled, ragged, runs=True) == []
    assert fired(standardized, image.clone().requires_grad_(), ragged) == []
    assert fired(lambda *given: (y := plain(*given)) + F.instance_norm(y), image, ragged) == []
    assert fired(lambda *given: plain(*given, stride=1), image, whole) == []
    assert fired(plain, normal(2, 8, 9, 8), normal(6, 8, 4, 6)) == []


def casts():
    """On tensors that only claim to be a GPU's, since the CPU has no such matmul."""

    def backward(gradient, x, weight, finish=torch.Tensor.float):
        weight_gradient = torch.mm(gradient.permute(1, 0), x).permute(1, 0).permute(1, 0)
        return finish(weight_gradient), torch.mm(gradient, weight)

    def matmuls_after_rewriting(tokens, **keywords):
        with FakeTensorMode():
            sizes = ((tokens, 96), (tokens, 16), (96, 16))
            inputs = [torch.empty(each, dtype=torch.bfloat16, device="cuda") for each in sizes]
            module = make_fx(lambda *given: backward(*given, **keywords), select_decomp_table())(*inputs)
        for rewrite in list(matmuls.find_casts_of_matmuls(module.graph)):
            splicing.splice(rewrite, splicing.new_side(rewrite))
        module.graph.lint()
        return [node.meta["val"].dtype for node in module.graph.nodes if "aten.mm" in str(node.target)]

    narrow, wide = torch.bfloat16, torch.float32
    assert matmuls_after_rewriting(128) == [wide, narrow]
    assert matmuls_after_rewriting(32) == [narrow, wide]  # The input's gradient frees more than it takes.
    assert matmuls_after_rewriting(32, finish=lambda each: each.float() + 1) == [narrow, narrow]
    assert matmuls_after_rewriting(32, finish=lambda each: (each.float(), each)) == [narrow, narrow]
    assert matmuls_after_rewriting(32, finish=torch.Tensor.double) == [narrow, narrow]


def region_texts(function, *inputs):
    """One for each place where a region stands."""
    texts, choose = [], search.Search.choose

    def note(self, regions):
        texts.extend(region.text for region in regions for _ in region.sites)
        return choose(self, regions)

    with mock.patch.object(search.Search, "choose", note):
        assert_close(compiled(function)(*inputs), function(*inputs), rtol=1e-3, atol=1e-3)
    return texts


def queries_and_keys_share_their_sines():
    def rotate(queries, keys, angles):
        sines = angles.sin()
        return queries * sines, keys * sines

    (text,) = region_texts(rotate, normal(8, 16, 32), normal(4, 16, 32), normal(16, 32))
    assert text.count("aten.sin") == 1


def moments_run_once():
    def shortcut(x, first, second, third, scale):
        def normed(each):
            return F.batch_norm(each, None, None, scale, training=True)

        return (normed(F.conv2d(x, first)) + normed(F.conv2d(F.conv2d(x, second), third))).relu()

    leaves = [each.requires_grad_() for each in (*(normal(4, 4, 1, 1) for _ in range(3)), normal(4))]
    texts = region_texts(shortcut, normal(2, 4, 8, 8), *leaves)
    assert "".join(texts).count("aten.var_mean") == 2


def decoding():
    def step(x, cache, position, norm, attend, gate, down):
        cache.index_copy_(0, position, F.rms_norm(x, (64,), norm) @ attend.t())
        x = x + cache.softmax(0).sum(0)
        return x + F.linear(F.silu(x @ gate.t()), down, norm)

    for rows in (1, 2):
        inputs = [
            normal(rows, 64),
            normal(8, 64),
            torch.arange(rows, device=DEVICE),
            normal(64),
            *(normal(64, 64) / 8 for _ in range(3)),
        ]
        twins = [each.clone() for each in inputs]
        result, (wrapper,) = run_and_get_code(compiled(step, dynamic=False), *inputs)
        assert_close((result, inputs), (step(*twins), twins), rtol=1e-4, atol=1e-4)
        assert "extern_kernels." not in wrapper


def counters():
    def step(x, position, *lengths):
        for number, length in enumerate(lengths):
            length.copy_(position[0] + number)
        before = lengths[0] * x
        position += 1
        return before

    def counting(x, position, *lengths):
        for number, length in enumerate(lengths):
            length.copy_(position[0] + number)
        return x + 1

    for function in (step, counting):
        inputs = [
            normal(64),
            torch.arange(5, 7, device=DEVICE),
            *(torch.tensor(0, device=DEVICE) for _ in range(4)),
        ]
        twins = [each.clone() for each in inputs]
        result, (wrapper,) = run_and_get_code(compiled(function, dynamic=False), *inputs)
        assert_close((result, inputs), (function(*twins), twins))
    assert "fused_add_copy" not in wrapper and "fused_copy" not in wrapper


def are_measured_and_stored():
    import fusebench

    with mock.patch.dict(os.environ, FUSEBENCH_KEEP="faster"):
        fired(masked(lambda i, j: j <= i), *operands())
    (row,) = fusebench.open().query(
        "SELECT * FROM regions WHERE region LIKE 'dense_causal_mask%' AND native_us > 0"
    )
    assert row["inductor_us"] > 0 and row["search_complete"] and "_backward" in row["nodes"], row


if __name__ == "__main__":
    common.run_cases(globals())
