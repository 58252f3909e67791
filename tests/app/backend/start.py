"""start.py DEVICE: trains a step, and says whether native kernels ran and whether they came from a cache."""

import common
import torch
from torch.testing import assert_close

torch.manual_seed(0)
model, x = common.blocks(1), common.normal(8, 16)
expected = common.loss_and_gradients(model, model, x)
assert_close(common.loss_and_gradients(model, common.compiled(model), x), expected)
hits = torch._dynamo.utils.counters["inductor"]["fxgraph_cache_hit"]
print("native" if common.launches else "inductor", "cached" if hits == 2 else "compiled")
