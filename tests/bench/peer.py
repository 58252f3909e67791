"""Times PyTorch programs on the GPU, for the benchmarks that set Fusebench beside torch.compile."""

import os
import tempfile

# PyTorch reads these as it starts.
SCRATCH = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{SCRATCH.name}/inductor"
os.environ["TRITON_CACHE_DIR"] = f"{SCRATCH.name}/triton"

import torch  # noqa: E402


def kernel_microseconds(step, repeats=20):
    """The mean time of each kernel in a step, by PyTorch's profiler."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(repeats):
            step()
        torch.cuda.synchronize()
    events = [
        event
        for event in profile.key_averages()
        if event.device_time_total > 0 and not event.key.startswith("##")
    ]
    return {event.key: event.device_time_total / repeats for event in events}


def time_by_turns(steps, rounds=3):
    """For each step, the kernels' times in its median round."""
    for step in steps * 3:
        step()
    times = zip(*([kernel_microseconds(step) for step in steps] for _ in range(rounds)), strict=True)
    return [sorted(each, key=lambda kernels: sum(kernels.values()))[rounds // 2] for each in times]


def compile_with_dumps(workload, dumps, **options):
    """Runs it once, which leaves the graphs that Inductor was given in the folder `dumps`."""
    torch.compiler.reset()
    compiled = workload.compiled(options | {"trace.enabled": True, "trace.debug_dir": str(dumps)})
    workload.step(compiled)
    return compiled


def describe_gpu():
    return f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
