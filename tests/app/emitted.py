"""emitted.py FUSEBENCH DEVICE FOLDER CASE...: uses emitted packages in PyTorch, for emit_test.cpp."""

import copy
import importlib
import json
import os
import shutil
import struct
import subprocess
import sys
import warnings
from pathlib import Path

PROGRAM, DEVICE, FOLDER = sys.argv[1], sys.argv[2], Path(sys.argv[3])
FIXTURES = Path(__file__).parents[1] / "fixtures"
os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(FOLDER / "cache")
sys.path.append(str(FOLDER))

import torch  # noqa: E402
import torch.nn.functional as F  # noqa: E402
from torch import nn  # noqa: E402
from torch.testing import assert_close  # noqa: E402

DTYPES = {
    "F64": "float64",
    "F32": "float32",
    "F16": "float16",
    "BF16": "bfloat16",
    "I64": "int64",
    "I32": "int32",
}
DTYPES |= {"I16": "int16", "I8": "int8", "U8": "uint8", "BOOL": "bool"}


def emit(name, path, target=("--device", DEVICE)):
    flags = ["--db", FOLDER / f"{name}.db", *target, "--quiet"]
    subprocess.run([PROGRAM, "emit", path, "-o", FOLDER / name, *flags], check=True)
    importlib.invalidate_caches()
    return importlib.import_module(name)


def read_tensors(file):
    data = file.read_bytes()
    (length,) = struct.unpack("<Q", data[:8])
    tensors = {}
    for name, entry in json.loads(data[8 : 8 + length]).items():
        start, end = (8 + length + offset for offset in entry["data_offsets"])
        tensor = torch.tensor(list(data[start:end]), dtype=torch.uint8)
        tensors[name] = tensor.view(getattr(torch, DTYPES[entry["dtype"]])).reshape(entry["shape"]).to(DEVICE)
    return tensors


def fixture(name):
    """Its function, inputs and expected results."""
    run = emit(name.replace("/", "_"), FIXTURES / name / "fx_graph_readable.py").run
    inputs = read_tensors(FIXTURES / name / "inputs.safetensors")
    names = [line.split(":")[0] for line in run.__doc__.splitlines()[1:]]
    return run, {name: inputs[name] for name in names}, read_tensors(FIXTURES / name / "expected.safetensors")


def refusal(function, *arguments):
    try:
        function(*arguments)
    except (TypeError, ValueError, IndexError) as error:
        return str(error)
    raise AssertionError("nothing was raised")


def matches_eager_results():
    names = ["ops/views", "ops/matmuls", "ops/nested_assignments", "ops/foreach", "numerics/empty_batch"]
    for name in [
        *names,
        "numerics/kv_cache_update",
        "numerics/scatter_into_input_view",
        "numerics/layernorm_bf16",
    ]:
        run, inputs, expected = fixture(name)
        for function in (run, torch.compile(run, fullgraph=True, backend="aot_eager")):
            own = {key: tensor.clone() for key, tensor in inputs.items()}
            results = {f"output_{i}": value for i, value in enumerate(function(*own.values()))} | own
            assert results.keys() == expected.keys(), name
            for key, value in results.items():
                tolerance = 2e-2 if value.element_size() == 2 else 1e-5
                assert_close(value, expected[key], rtol=tolerance, atol=tolerance, msg=f"{name} {key}")
        torch.compiler.reset()


def refuses_other_inputs():
    (FOLDER / "graph.py").write_text(
        """class G(torch.nn.Module):
    def forward(self, n: "Sym(8)", x: "f32[8, 16]", total: "f32[8, 16]", rows: "i64[8]"):
        index = torch.ops.aten.index.Tensor(x, [rows])
        add = torch.ops.aten.add.Tensor(total, index)
        copy_ = torch.ops.aten.copy_.default(total, add)
        seeds: "i64[1]" = torch.ops.prims.inductor_seeds.default(1, device(type='cuda', index=0))
        seed = torch.ops.prims.inductor_lookup_seed.default(seeds, 0)
        noise = torch.ops.prims.inductor_random.default([64], seed, 'rand')
        return (noise, None, n)
"""
    )
    package = emit("checks", FOLDER / "graph.py")
    run = package.run
    x, total, rows = (
        torch.ones(8, 16, device=DEVICE),
        torch.zeros(8, 16, device=DEVICE),
        torch.arange(8, device=DEVICE),
    )
    assert "takes 4 inputs, not 1" in refusal(run, x)
    assert "n is 9, but was compiled as 8" in refusal(run, 9, x, total, rows)
    assert "x must be a tensor" in refusal(run, 8, 1.0, total, rows)
    assert "x has dtype torch.float16" in refusal(run, 8, x.half(), total, rows)
    assert "x has sizes [4, 16]" in refusal(run, 8, x[:4], total, rows)
    assert "x has strides [1, 8]" in refusal(run, 8, x.t().contiguous().t(), total, rows)
    assert "x has the wrong alignment" in refusal(run, 8, x.new_ones(129)[1:].view(8, 16), total, rows)
    assert "overlap" in refusal(run, 8, total, total, rows)
    assert total.sum() == 0

    version = total._version
    torch.manual_seed(1)
    noise, nothing, size = run(8, x, total, rows)
    assert (total.sum(), nothing, size) == (128, None, 8) and total._version > version
    assert not torch.equal(run(8, x, total, rows)[0], noise)
    torch.manual_seed(1)
    assert torch.equal(run(8, x, total, rows)[0], noise)
    op = getattr(getattr(torch.ops, package.NAMESPACE), run.__name__).default
    torch.library.opcheck(op, ([x, rows], [total]), test_utils=["test_schema", "test_faketensor"])
    if DEVICE == "cpu":
        assert "an index is out of range" in refusal(run, 8, x, total, rows + 1)
    else:
        assert "x is on cpu" in refusal(run, 8, x.cpu(), total, rows)
        try:
            run(8, x, total, rows + 1)[0].cpu()
        except RuntimeError as error:
            assert "device-side assert" in str(error)
        else:
            raise AssertionError("an index that is out of range went unnoticed")


class Model(nn.Module):
    """It has opaque ops, saves views, mutates buffers, and returns a tensor with no gradient."""

    def __init__(self):
        super().__init__()
        self.convolution, self.norm = nn.Conv1d(4, 32, 3, bias=False), nn.BatchNorm1d(32)
        self.qkv, self.last = nn.Linear(32, 96), nn.LayerNorm(32)

    def forward(self, x):
        h = self.norm(self.convolution(x)).transpose(1, 2)
        q, k, v = self.qkv(h).view(2, 16, 3, 2, 16).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        y = self.last(h + mixed)
        return y.argmax(-1), y.sort(-1).values, y.square().mean()


def trains_a_model():
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    model, x = Model().to(DEVICE), torch.randn(2, 4, 18, device=DEVICE, requires_grad=True)
    weights = torch.randn(32, device=DEVICE)

    def step(wrap):
        own = copy.deepcopy(model)
        outputs = wrap(own)(x)
        assert not outputs[0].requires_grad
        gradients = torch.autograd.grad((outputs[1] @ weights).sum() + outputs[2], [x, *own.parameters()])
        torch.compiler.reset()
        return [*outputs, *gradients, *own.buffers()]

    step(torch.compile(options={"trace.enabled": True, "trace.debug_dir": str(FOLDER / "dumps")}))
    run = emit("trained", FOLDER / "dumps").run
    expected, seen = step(lambda own: own), []

    def backend(graph, inputs):
        seen.append([tensor.detach().clone().requires_grad_(tensor.requires_grad) for tensor in inputs])
        return package.backend(graph, inputs)

    package = sys.modules[run.__module__.rpartition(".")[0]]
    assert_close(step(torch.compile(backend=backend)), expected, rtol=1e-3, atol=1e-3)
    assert sorted(package.CALLS.values()) == [1, 1]

    def train(function, inputs):
        outputs = function(*inputs)
        leaves = [tensor for tensor in inputs if tensor.requires_grad]
        return [*outputs, *torch.autograd.grad(outputs[1].sin().sum() * outputs[2], leaves), *inputs]

    plain = train(run, copy.deepcopy(seen[0]))
    assert_close(
        train(torch.compile(run, fullgraph=True), copy.deepcopy(seen[0])), plain, rtol=1e-4, atol=1e-4
    )
    if DEVICE != "cpu":
        inputs, graph = copy.deepcopy(seen[0]), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            replayed = train(run, inputs)
        graph.replay()
        assert_close(replayed, plain, rtol=1e-4, atol=1e-4)


def package_of(name, function, *calls, target=("--device", DEVICE)):
    compiled = torch.compile(
        function, options={"trace.enabled": True, "trace.debug_dir": str(FOLDER / f"{name}_dumps")}
    )
    with torch._inductor.config.patch(force_disable_caches=True):
        for arguments in calls:
            compiled(*arguments)
    torch.compiler.reset()
    return emit(name, FOLDER / f"{name}_dumps", target)


def runs_only_its_own_graphs():
    def layer(x, activation=F.relu, eps=1e-5, flips=False):
        y = activation(F.layer_norm(x, [8], eps=eps))
        torch._dynamo.graph_break()
        return y.flip(0) if flips else y * 2

    short, long, other = (torch.randn(rows, 8, device=DEVICE) for rows in (4, 6, 9))
    package = package_of("layers", layer, [short], [long])
    compiled = torch.compile(layer, backend=package.backend)
    for arguments, ours in [
        ([short], 2),
        ([short, torch.tanh], 1),
        ([short, F.relu, 0.5], 1),
        ([short, F.relu, 1e-5, True], 1),
        ([long], 2),
        ([other], 0),
    ]:
        package.CALLS.clear()
        assert_close(compiled(*arguments), layer(*arguments))
        assert package.CALLS.total() == ours, (arguments[1:], package.CALLS)

    # Inductor compiles for one length, and ours is planned for another.
    def of_any_length(x):
        torch._dynamo.mark_dynamic(x, 1)
        return x

    wide, narrow = (
        of_any_length(torch.randn(3, 16, device=DEVICE)),
        of_any_length(torch.randn(3, 8, device=DEVICE)),
    )
    package = package_of("lengths", lambda x: x.sin() * 2, [wide])
    compiled = torch.compile(lambda x: x.sin() * 2, backend=package.backend)
    for x in (narrow, wide):
        assert_close(compiled(x), x.sin() * 2, check_stride=True)
    assert package.CALLS.total() == 1

    dropout = nn.Dropout()
    package = package_of("dropouts", lambda x: dropout(x) + 1, [short])
    compiled = torch.compile(lambda x: dropout(x) + 1, backend=package.backend)
    assert not torch.equal(compiled(short), short + 1)
    dropout.eval()
    assert torch.equal(compiled(short), short + 1) and package.CALLS.total() == 1


def follows_pytorch():
    def function(x, rows, reals):
        torch._assert_async((x < 99).all(), "too large")
        y = x * 2
        casts = [
            reals.to(dtype) for dtype in (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
        ]
        return y, y[1:], x.t(), x.index_add(0, rows, x), reals.to(torch.float8_e4m3fn).float(), casts

    x, rows = torch.ones(4, 8, device=DEVICE), torch.tensor([0, 0, 1, 1], device=DEVICE)
    reals = torch.tensor(
        [1e4, -300.5, 3.5] + [1e30, -1e30, 3e9, torch.nan] * (DEVICE != "cpu"), device=DEVICE
    )
    package = package_of("followers", function, [x, rows, reals])
    compiled = torch.compile(function, backend=package.backend)
    for results in (compiled(x, rows, reals), package.run(x, reals, rows)):
        assert results[1].data_ptr() == results[0][1:].data_ptr() and results[2].data_ptr() == x.data_ptr()
    assert_close(compiled(x, rows, reals), function(x, rows, reals), equal_nan=True)
    assert package.CALLS.total() == 2
    torch.use_deterministic_algorithms(True)
    compiled(x, rows, reals)
    torch.use_deterministic_algorithms(False)
    assert package.CALLS.total() == 2 or DEVICE == "cpu"
    try:
        compiled(100 * x, rows, reals)[0].cpu()
    except RuntimeError as error:
        assert ("too large" if DEVICE == "cpu" else "device-side assert") in str(error)
    else:
        raise AssertionError("the assertion was dropped")


def checks_at_first_use():
    def function(x):
        return x.softmax(-1) * 3

    x = torch.randn(16, 64, device=DEVICE)
    package_of("sound", function, [x])
    for name, is_broken in [("unchecked", False), ("broken", True)]:
        shutil.copytree(FOLDER / "sound", FOLDER / name)
        plan = json.loads((FOLDER / name / "plan.json").read_text())
        (kernel,) = next(iter(plan["graphs"].values()))["kernels"]
        kernel["checked_on"] = "another device"
        (FOLDER / name / "plan.json").write_text(json.dumps(plan))
        source = FOLDER / name / kernel["launches"][0]["file"]
        if is_broken:
            assert "3.0f" in source.read_text()
            source.write_text(source.read_text().replace("3.0f", "3.1f"))
        importlib.invalidate_caches()
        package = importlib.import_module(name)
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            assert_close(torch.compile(function, backend=package.backend)(x), function(x))
        assert package.CALLS.total() == (not is_broken)
        assert any("elements wrong" in str(each.message) for each in seen) == is_broken


def trains_a_llama():
    script = [sys.executable, FIXTURES / "capture/llama.py", DEVICE]
    program = [PROGRAM, "--db", FOLDER / "llama.db", "--quiet"]
    subprocess.run([*program, "capture", "--", *script], check=True)
    search = ["--top", "1", "--cache", "warm"] if DEVICE == "cpu" else []
    subprocess.run([*program, "tune", "--device", DEVICE, *search], check=True)
    subprocess.run([*program, "emit", "--device", DEVICE, "-o", FOLDER / "llama_kernels"], check=True)
    subprocess.run([*script, "llama_kernels"], check=True, env=os.environ | {"PYTHONPATH": str(FOLDER)})


for case in sys.argv[4:]:
    globals()[case]()
    print(case, "passed")
