"""One of Inductor's kernel modules: what PyTorch would do with it, and its cubin for a config.

Candidates, compile options and grids come from the user's own PyTorch, so they are those of their model.
"""

from __future__ import annotations

import contextlib
import functools
import io
import os
import re
import struct
from pathlib import Path
from typing import Any, NamedTuple

import torch
import triton
from torch._inductor.runtime import autotune_cache, hints, triton_helpers, triton_heuristics

from fusebench.triton.data import Dataflow
from fusebench.triton.fresh import load_autotuner
from fusebench.triton.listing import list_instructions
from fusebench.triton.pins import check_autotuner

Config = dict[str, int]

BLOCK_FIELDS = ("XBLOCK", "YBLOCK", "ZBLOCK", "Z0_BLOCK", "R0_BLOCK", "R1_BLOCK", "R2_BLOCK")
MOST_STAGES = 8
SCALAR_FORMATS = {
    "i8": "b",
    "i16": "h",
    "i32": "i",
    "i64": "q",
    "u8": "B",
    "u16": "H",
    "u32": "I",
    "u64": "Q",
}
SCALAR_FORMATS |= {"i1": "?", "u1": "?", "fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}
# For a real number that the wrapper reads from a tensor, such as a learning rate.
SOME_REAL = 0.5

compile_with_triton = triton.compile
create_autotune_cache = autotune_cache.AutotuneCache.create


class UnsupportedError(Exception):
    """Its text is a reason for the user."""


class Compiled(BaseException):
    """Carries a kernel out of Inductor, which would go on to load it on a GPU."""


def compile_and_leave(*arguments: Any, **keywords: Any) -> None:
    raise Compiled(compile_with_triton(*arguments, **keywords))


def prepare() -> None:
    """Takes the GPU and the caches out of Inductor's way, and does once what each fork would repeat."""
    check_autotuner()
    triton_helpers.set_driver_to_gpu = lambda: None
    torch.cuda.is_available = lambda: True  # The candidates of persistent reductions depend on it.
    autotune_cache.AutotuneCache.create = staticmethod(
        lambda meta, file, configs_hash: autotune_cache.AutotuneCache(configs_hash)  # With no files.
    )
    triton.compile = compile_and_leave
    # Our cache dies with us, so it need not be keyed by a hash of Triton's own files, which takes a second.
    for module in (triton.runtime.cache, triton.compiler.compiler):
        module.triton_key = lambda: "fusebench"
    __import__("triton.compiler.code_generator")
    os.environ["TRITON_DUMP_PTXAS_LOG"] = "1"


def describe_failure(error: Exception) -> str:
    if isinstance(error, UnsupportedError):
        return str(error)
    while isinstance(error.__cause__, Exception):
        error = error.__cause__
    lines = str(getattr(error, "error_message", None) or error).strip().splitlines() or [""]
    cause = next((line for line in lines if "fatal" in line or "error  " in line), lines[-1])
    versions = f"PyTorch {torch.__version__} with Triton {triton.__version__}"
    return f"{versions} cannot compile it: {type(error).__name__}: {cause.strip():.300}"


@functools.lru_cache(maxsize=256)
def load(source: str, folder: Path) -> Any:
    kernel = load_autotuner(source, folder)
    if kernel is None:
        raise UnsupportedError("its module has no kernel of Inductor's")
    if kernel.device_props.type != "cuda":
        raise UnsupportedError(f"it was generated for {kernel.device_props.type}, and not for CUDA")
    return kernel


def config_of(config: Any) -> Config:
    """In the order of core/formats/inductor/best_config.h, since a config's text is its key."""
    numbers = {name: value for name, value in config.kwargs.items() if type(value) is int}
    names = [name for name in BLOCK_FIELDS if name in numbers] + sorted(set(numbers) - set(BLOCK_FIELDS))
    launch = {"num_warps": config.num_warps, "num_stages": config.num_stages}
    return {name: numbers[name] for name in names} | launch


def triton_config(kernel: Any, config: Config) -> Any:
    """One of the kernel's own may hold more than integers."""
    own = next((each for each in kernel.configs if config_of(each) == config), None)
    constants = {name: value for name, value in config.items() if name not in ("num_warps", "num_stages")}
    return own or triton.Config(constants, num_warps=config["num_warps"], num_stages=config["num_stages"])


def call_names(kernel: Any) -> list[str]:
    """What the wrapper passes to run(), in order."""
    constants = {*kernel.triton_meta["constants"], *kernel.configs[0].kwargs, "num_warps", "num_stages"}
    names = [each.name for each in kernel.fn.params if not (each.is_constexpr and each.name in constants)]
    return names + list(kernel.inductor_meta.get("extra_launcher_args", ()))


def why_fixed(kernel: Any) -> str:
    kind = kernel.heuristic_type.name
    if kind == "TEMPLATE" and "combo_grid_meta" in kernel.inductor_meta:
        return "it is a foreach kernel, whose block size is written into its source and its grid"
    modes = ("deterministic", "are_deterministic_algorithms_enabled", "batch_invariant")
    if kind in ("REDUCTION", "PERSISTENT_REDUCTION", "SPLIT_SCAN") and any(
        map(kernel.inductor_meta.get, modes)
    ):
        return "it is a reduction in deterministic mode, and another config would change its order of summing"
    reasons = {
        "TEMPLATE": "it is a template, whose tile sizes Inductor chose and wrote into its source",
        "USER_AUTOTUNE": "it is a Triton kernel of your own, whose configs you give",
        "FIXED": "Inductor fixed its config when it generated it",
    }
    return reasons.get(
        kind, "" if kernel.size_hints else "it combines kernels that each have their own blocks"
    )


class Field(NamedTuple):
    name: str
    minimum: int
    maximum: int
    is_stepped: bool = False


def fields_of(kernel: Any, configs: list[Config]) -> list[Field]:
    """Inductor's fields and caps. Above a cap a kernel is wrong, since its masks were dropped."""
    meta, first = kernel.inductor_meta, configs[0]
    is_matmul = bool(kernel.triton_meta.get("native_matmul"))
    fields = []
    for name in BLOCK_FIELDS:
        if name not in first or (is_matmul and name.startswith("Z")):
            continue
        if name.startswith("R") and "strict_reduction_rblock" in meta:
            continue  # Another block would change the order of the sum.
        prefix = name.removesuffix("BLOCK")
        cap = hints.TRITON_MAX_BLOCK[prefix]
        highest = min(cap, kernel.size_hints.get(prefix.lower(), cap))
        if name == "XBLOCK" and "RSPLIT_SIZE" in first:
            highest = min(highest, first["RSPLIT_SIZE"] & -first["RSPLIT_SIZE"])  # It must divide the split.
            highest = min(highest, getattr(hints, "TRITON_MAX_MIX_ORDER_XBLOCK", highest))
            # Its column sums add up masked rows too. Our checks see that, but only with the rows of today.
            if not re.search(r"^\s*xnumel = \d+$", kernel.fn.src, re.MULTILINE):
                highest = first["XBLOCK"]
        lowest = [16 if is_matmul else 1, (meta.get("tma_min_block_sizes") or {}).get(name, 1)]
        lowest.append(meta.get(f"min_{prefix[0].lower()}block") or 1)
        if name == "R0_BLOCK" and kernel.heuristic_type.name == "SPLIT_SCAN":
            lowest.append(meta.get("min_split_scan_rblock", 256))  # Its workspace is sized for that.
        fields.append(Field(name, max(lowest), highest))
    fields.append(
        Field("num_warps", 1, (getattr(kernel.device_props, "max_threads_per_block", 0) or 1024) // 32)
    )
    if is_matmul:
        fields.append(Field("num_stages", 1, MOST_STAGES, is_stepped=True))
    if "NUM_STAGES" in first:
        fields.append(Field("NUM_STAGES", 1, MOST_STAGES, is_stepped=True))
    return [
        field._replace(
            minimum=min(field.minimum, *(config[field.name] for config in configs)),
            maximum=max(field.maximum, *(config[field.name] for config in configs)),
        )
        for field in fields
    ]


def compile_config(kernel: Any, config: Config, arch: str) -> tuple[Any, str]:
    """Triton's compiled kernel, and ptxas's report."""
    kernel.device_props = kernel.device_props._replace(cc=int(arch.removeprefix("sm_").rstrip("af")))
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            kernel._precompile_config(triton_config(kernel, config))
    except Compiled as done:
        compiled = done.args[0]
    else:
        raise UnsupportedError("this version of Inductor does not compile through triton.compile")
    # A hit in Triton's cache runs no ptxas, so its report is kept beside it.
    report = Path(os.environ["TRITON_CACHE_DIR"]) / f"{compiled.hash}.ptxas"
    if "registers" in printed.getvalue():
        partial = report.with_suffix(f".{os.getpid()}")
        partial.write_text(printed.getvalue(), encoding="utf-8")
        partial.replace(report)
    return compiled, report.read_text(encoding="utf-8") if report.exists() else ""


def may_halve_block(kernel: Any) -> bool:
    """dynamic_scale_rblock: where registers keep blocks waiting, Inductor also tries half the R block.
    It does so even with a config from a .best_config file.
    """
    if hasattr(type(kernel), "_could_rblock_scale"):
        return bool(kernel._could_rblock_scale)
    meta = kernel.inductor_meta
    is_looped = kernel.heuristic_type.name == "REDUCTION" and not meta.get("persistent_reduction")
    return (
        is_looped and bool(meta.get("dynamic_scale_rblock", True)) and (kernel.device_props.major or 0) >= 8
    )


def occupancy_candidates(kernel: Any, configs: list[Config], arch: str) -> list[Config]:
    if not may_halve_block(kernel):
        return []
    device, added = kernel.device_props, []
    for config in configs:
        blocks = {name: value for name, value in config.items() if name.startswith("R")}
        if functools.reduce(int.__mul__, blocks.values(), 1) <= 64:
            continue
        before, found, _ = compile_config(kernel, config, arch)[1].partition(" registers")
        registers = int(before.split()[-1]) if found else 0
        if registers <= device.regs_per_multiprocessor // device.max_threads_per_multi_processor:
            continue
        resident = max(device.regs_per_multiprocessor // (registers * 32 * config["num_warps"]), 1)
        if -(kernel.size_hints["x"] // -config.get("XBLOCK", 1)) > resident * device.multi_processor_count:
            largest = max(blocks, key=blocks.__getitem__)
            added.append(config | {largest: blocks[largest] // 2})
    return [config for config in added if config not in configs]


def describe(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    kernel = load(request["source"], folder)
    fixed = why_fixed(kernel)
    candidates = [config_of(config) for config in kernel.configs]
    wider = []
    if not fixed:
        candidates += occupancy_candidates(kernel, candidates, request["arch"])
        eager = request["source"].replace("'max_autotune_pointwise': False", "'max_autotune_pointwise': True")
        wider = [config_of(config) for config in load(eager, folder).configs]
    names = call_names(kernel)
    numbers = {name: each.get("number") for name, each in zip(names, request["arguments"], strict=False)}
    dataflow = Dataflow(kernel.fn.src, numbers, is_generated=kernel.heuristic_type.name != "USER_AUTOTUNE")
    signature = kernel.triton_meta["signature"]
    parameters = [
        dataflow.describe(name, signature.get(name, ""), name in kernel.mutated_arg_names) for name in names
    ]
    return {
        "whyFixed": fixed,
        "candidates": [list(config.items()) for config in candidates],
        "widerCandidates": [list(config.items()) for config in wider],
        "fields": [] if fixed else [field._asdict() for field in fields_of(kernel, candidates + wider)],
        "parameters": parameters,
    }


def scalar_bits(name: str, kind: str, value: float | None) -> int:
    """The value as the low bytes of a 64-bit word."""
    if kind not in SCALAR_FORMATS:
        raise UnsupportedError(f"its argument {name} is a {kind}, which Fusebench cannot make")
    if value is None and not kind.startswith("f"):
        raise UnsupportedError(f"the wrapper takes {name} from the model's data; --bind can give such a size")
    try:
        packed = struct.pack("<" + SCALAR_FORMATS[kind], SOME_REAL if value is None else value)
    except (struct.error, OverflowError):
        raise UnsupportedError(f"{name}={value} does not fit the {kind} that it was generated with") from None
    return int.from_bytes(packed.ljust(8, b"\0"), "little", signed=True)


def launch_of(kernel: Any, config: Config, metadata: Any, passed: list[dict[str, Any]]) -> dict[str, Any]:
    names = call_names(kernel)
    if "grid_type" not in kernel.inductor_meta:
        raise UnsupportedError("it is from a PyTorch before 2.7, whose kernels do not describe their grid")
    if len(names) != len(passed):
        raise UnsupportedError(f"it takes {len(names)} arguments, and the wrapper passes {len(passed)}")
    if getattr(metadata, "num_ctas", 1) != 1:
        raise UnsupportedError("it runs in thread-block clusters, which Fusebench cannot launch")
    arguments = dict(zip(names, passed, strict=False))
    words = []
    for name, kind in kernel.triton_meta["signature"].items():
        if kind == "constexpr" or name in kernel.triton_meta["constants"] or name not in arguments:
            continue
        if not kind.startswith("*"):
            words.append({"bits": scalar_bits(name, kind, arguments[name].get("number"))})
        elif "buffer" in arguments[name]:
            words.append(arguments[name])
        else:
            raise UnsupportedError(f"the wrapper does not show which tensor {name} is")
    numbers = {name: each["number"] for name, each in arguments.items() if "number" in each}
    try:
        grid = triton_heuristics.GridExpr.from_meta(kernel.inductor_meta, triton_config(kernel, config))
        blocks = grid.eval_slow(numbers)
    except NameError as error:
        raise UnsupportedError(f"its grid depends on the model's data: {error}") from None
    scratch = [getattr(metadata, f"{kind}_scratch_size", None) for kind in ("global", "profile")]
    return {
        "entry": metadata.name,
        "grid": blocks,
        "threads": 32 * metadata.num_warps,
        "sharedBytes": metadata.shared,
        "isCooperative": bool(getattr(metadata, "launch_cooperative_grid", False)),
        "arguments": words,
        "scratchBytes": [size * blocks[0] * blocks[1] * blocks[2] for size in scratch if size is not None],
    }


def build(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    kernel, config = load(request["source"], folder), dict(request["config"])
    # What is to be launched needs no listing, so the cache may lack one.
    os.environ["TRITON_STORE_BINARY_ONLY"] = "1" if request["arguments"] else "0"
    os.environ["TRITON_ALWAYS_COMPILE"] = "0" if request["arguments"] else "1"
    compiled, report = compile_config(kernel, config, request["arch"])
    reply = {"binary": compiled.asm["cubin"], "ptxas": report, "sharedBytes": compiled.metadata.shared}
    if request["arguments"]:
        reply["launch"] = launch_of(kernel, config, compiled.metadata, request["arguments"])
    else:
        reply["ptx"] = compiled.asm.get("ptx", "")
    return reply


def with_final_settings(source: str) -> str:
    """The module as Inductor generates it with coordinate descent on and dynamic_scale_rblock off."""
    source = source.replace("'dynamic_scale_rblock': True", "'dynamic_scale_rblock': False")
    if "'coordinate_descent_tuning'" in source:
        return source
    added = "'coordinate_descent_tuning': True, 'coordinate_descent_search_radius': 1, "
    added += "'coordinate_descent_check_all_directions': False"
    return re.sub(r"'are_deterministic_algorithms_enabled': \w+", rf"\g<0>, {added}", source, count=1)


def locate(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With descent off, Inductor heeds a file only if it names one of several candidates. With descent on
    it heeds any, but the module has another text, and so another file.
    """
    from torch._inductor.codecache import get_hash

    path, places = Path(request["path"]), []
    for source in {request["source"], with_final_settings(request["source"])}:
        kernel = load(source, folder)
        descends = bool(kernel.inductor_meta.get("coordinate_descent_tuning"))
        is_candidate = dict(request["config"]) in map(config_of, kernel.configs)
        # A cooperative launch fails unless all its blocks are resident, so its split belongs to one GPU.
        fits_gpu = dict(request["config"]).get("RSPLIT") == kernel.configs[0].kwargs.get("RSPLIT")
        if kernel.save_cache_hook and fits_gpu and (descends or is_candidate):
            key = path.stem if source == request["source"] else get_hash(source.strip())
            module = path.parents[1] / key[1:3] / f"{key}.py"
            file = create_autotune_cache({"autotune_remote_cache": False}, str(module), "").local_cache[1]
            place = {"path": file, "module": key, "configsHash": kernel.save_cache_hook.__self__.configs_hash}
            places.append(place | {"needsSettings": descends or may_halve_block(kernel)})
    return {"places": places}


def answer(request: dict[str, Any], folder: Path) -> dict[str, Any]:
    actions = {"describe": describe, "build": build, "locate": locate, "list": list_instructions}
    return actions[request["do"]](request, folder)
