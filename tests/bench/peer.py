"""Times PyTorch programs on the GPU, for the benchmarks that set Fusebench beside torch.compile."""

import os
import statistics
import tempfile

# PyTorch reads these as it starts.
SCRATCH = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{SCRATCH.name}/inductor"
os.environ["TRITON_CACHE_DIR"] = f"{SCRATCH.name}/triton"

import torch  # noqa: E402


def kernel_microseconds(step, repeats=20):
    """The time of a step's GPU work, by PyTorch's profiler: the median of five means."""

    def mean():
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(repeats):
                step()
            torch.cuda.synchronize()
        events = [event for event in profile.key_averages() if not event.key.startswith("##")]
        return sum(event.device_time_total for event in events) / repeats

    for _ in range(4):
        step()
    return statistics.median(mean() for _ in range(5))


def time_inductor(workload, dumps, **options):
    """Also leaves the graphs that Inductor was given in the folder `dumps`."""
    torch.compiler.reset()
    tracing = {"trace.enabled": True, "trace.debug_dir": str(dumps)}
    return kernel_microseconds(workload.compiled_step(options | tracing))


def describe_gpu():
    return f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}"
