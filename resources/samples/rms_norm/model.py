"""The sample's model. `TORCH_COMPILE_DEBUG=1 python model.py` wrote the graphs beside this file."""

import torch


def rms_norm(x: torch.Tensor, residual: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    total = x + residual
    normed = total * torch.rsqrt(total.square().mean(-1, keepdim=True) + 1e-6)
    return normed * weight


inputs = [torch.randn(shape, requires_grad=True) for shape in ((1024, 1024), (1024, 1024), (1024,))]
output = torch.compile(rms_norm)(*inputs)
output.backward(torch.randn_like(output))
