"""Memory-bound programs beyond the suite: other ops, f32 and f16, odd lengths and channels-first layouts."""

import torch
import torch.nn.functional as F
from torch import float16, float32, nn
from workloads import Workload, by_name, normal, rms_norm


def smoothed_loss_train():
    arguments = (normal(2048, 50257, dtype=float16, grad=True), torch.randint(0, 50257, (2048,)))
    return Workload(
        lambda x, target: F.cross_entropy(x.float(), target, label_smoothing=0.1, reduction="sum"),
        arguments,
        trains=True,
    )


def distillation_train():
    def run(student, teacher):
        return F.kl_div(
            (student / 2).log_softmax(-1),
            (teacher / 2).log_softmax(-1),
            reduction="batchmean",
            log_target=True,
        )

    return Workload(
        run, (normal(1024, 32000, dtype=float32, grad=True), normal(1024, 32000, dtype=float32)), trains=True
    )


def log_softmax_classes():
    return Workload(lambda x: x.log_softmax(-1), (normal(32768, 1000, dtype=float32),))


def causal_softmax():
    def run(scores):
        keep = torch.ones(scores.shape[-2:], dtype=torch.bool, device=scores.device).tril()
        return (scores * 0.125).masked_fill(~keep, float("-inf")).softmax(-1)

    return Workload(run, (normal(4, 16, 1000, 1000, dtype=float16),))


def rmsnorm_train():
    return Workload(
        rms_norm,
        (normal(16384, 2048, dtype=float16, grad=True), normal(2048, dtype=float16, grad=True)),
        trains=True,
    )


def layernorm_f32_train():
    return Workload(nn.LayerNorm(1000), (normal(32768, 1000, dtype=float32, grad=True),), trains=True)


def groupnorm_silu():
    return Workload(
        nn.Sequential(nn.GroupNorm(32, 320), nn.SiLU()).half(), (normal(32, 320, 64, 64, dtype=float16),)
    )


def batchnorm_silu_train():
    return Workload(
        nn.Sequential(nn.BatchNorm2d(256), nn.SiLU()),
        (normal(128, 256, 28, 28, dtype=float32, grad=True),),
        trains=True,
    )


def channel_norm():
    def run(x, weight, bias):
        variance, mean = torch.var_mean(x.float(), 1, correction=0, keepdim=True)
        return ((x - mean) * torch.rsqrt(variance + 1e-6) * weight[:, None, None] + bias[:, None, None]).to(
            x.dtype
        )

    return Workload(
        run, (normal(64, 192, 56, 56, dtype=float16), normal(192, dtype=float16), normal(192, dtype=float16))
    )


def swiglu_train():
    def run(both):
        gate, up = both.chunk(2, dim=-1)
        return F.silu(gate) * up

    return Workload(run, (normal(8192, 11008, dtype=float16, grad=True),), trains=True)


def int8_rows():
    def run(x):
        scale = x.abs().amax(-1, keepdim=True).float().clamp(min=1e-5) / 127
        return (x / scale).round().clamp(-128, 127).to(torch.int8), scale

    return Workload(run, (normal(16384, 5120, dtype=float16),))


def fp8_groups():
    def run(x):
        groups = x.view(len(x), -1, 128).float()
        scale = groups.abs().amax(-1, keepdim=True).clamp(min=1e-4) / 448
        return (groups / scale).to(torch.float8_e4m3fn).view(x.shape), scale

    return Workload(run, (normal(8192, 7168),))


DOZEN = by_name(
    smoothed_loss_train,
    distillation_train,
    log_softmax_classes,
    causal_softmax,
    rmsnorm_train,
    layernorm_f32_train,
    groupnorm_silu,
    batchnorm_silu_train,
    channel_norm,
    swiglu_train,
    int8_rows,
    fp8_groups,
)
