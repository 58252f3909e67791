"""Graphs that Fusebench compiled, for PyTorch. They need only PyTorch and its NVRTC.

    torch.compile(model, backend=backend)

runs each graph of the model that equals one of this package's, and gives every other to Inductor. CALLS
counts how often each of ours has run that way.

FUNCTIONS has a function for each graph, or for each forward and backward pair. Each is also an attribute of
this package, and if there is just one, it is `run` as well. It takes the inputs that its help() lists, and
returns a tuple. plan.json has the steps and configs, and kernels/ the sources.
"""

import json
import re
from pathlib import Path

from ._backend import Backend
from ._graph import Graph
from ._ops import define_functions

_FOLDER = Path(__file__).parent
_PLAN = json.loads((_FOLDER / "plan.json").read_text(encoding="ascii"))
_GRAPHS = {name: Graph(name, _FOLDER, _PLAN) for name in _PLAN["graphs"]}

NAMESPACE = "fusebench_" + re.sub(r"\W", "_", __name__, flags=re.ASCII)  # Within torch.ops.
FUNCTIONS = define_functions(NAMESPACE, _GRAPHS)
backend = Backend(list(_GRAPHS.values()))
CALLS = backend.calls

globals().update({name: function for name, function in FUNCTIONS.items() if name not in globals()})
if len(FUNCTIONS) == 1:
    (run,) = FUNCTIONS.values()
