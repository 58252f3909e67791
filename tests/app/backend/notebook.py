"""fusebench.capture() and fusebench.open()."""

import tempfile
from pathlib import Path

import common
import fusebench
import torch
from common import blocks, normal


def captures_and_reads():
    model, x = torch.compile(blocks(1)), normal(8, 16)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "a notebook's.db"
        with fusebench.capture(path, run="first", name="block") as recording:
            for _ in range(6):
                model(x).sum().backward()
                recording.step()
        database = fusebench.open(path)
        graphs = database.table("graphs")
        assert [(each["model_name"], each["phase"]) for each in graphs] == [
            ("block", "forward"),
            ("block", "backward"),
        ]
        assert recording.database.table("graphs") == graphs
        assert database.table("decisions", graph="forward")
        assert database.query("SELECT sum(kernels) AS n, NULL AS unknown FROM graphs") == [
            {"n": sum(each["kernels"] for each in graphs), "unknown": None}
        ]
        for ask, cause in (
            (lambda: database.table("graph"), "graphs"),
            (lambda: database.query("SELECT nothing FROM graphs"), "syntax error"),
            (lambda: fusebench.open(Path(folder) / "other.db"), "no such database"),
        ):
            try:
                ask()
            except fusebench.FusebenchError as error:
                assert cause in str(error), error
            else:
                raise AssertionError(cause)
    assert not torch._inductor.config.trace.enabled


if __name__ == "__main__":
    common.run_cases(globals())
