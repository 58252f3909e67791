"""Graphs that Fusebench compiled, as PyTorch custom ops. They need only PyTorch and its NVRTC.

FUNCTIONS has a function for each graph, or for each forward and backward pair. Each is also an attribute of
this package, and if there is just one, it is `run` as well. It takes the inputs that its help() lists, and
returns a tuple. They are in the order in which torch.compile passes a model's tensors, so

    torch.compile(model, backend=backend)

runs the model that the graph came from. plan.json has the steps and configs, and kernels/ the sources.
"""

import json
import re
from pathlib import Path

from ._ops import as_backend, define_functions

_FOLDER = Path(__file__).parent
NAMESPACE = "fusebench_" + re.sub(r"\W", "_", __name__, flags=re.ASCII)  # Within torch.ops.
FUNCTIONS = define_functions(
    NAMESPACE, _FOLDER, json.loads((_FOLDER / "plan.json").read_text(encoding="ascii"))
)

globals().update({name: function for name, function in FUNCTIONS.items() if name not in globals()})
if len(FUNCTIONS) == 1:
    (run,) = FUNCTIONS.values()
    backend = as_backend(run)
