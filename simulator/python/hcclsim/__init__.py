"""Describe, check and time Huawei Ascend collectives (HCCL) without an NPU.

Each command of the hcclsim program is a function here, and each flag is a keyword:

    result = hcclsim.run(op="allreduce", size="64M", cluster="a2:2x8")
    print(result.time_us, result.valid, result.algorithm)
"""

from ._algorithms import Group, Slice, algorithm
from ._commands import (
    algorithms,
    calibrate,
    check,
    cluster,
    codegen,
    compare,
    export,
    import_,
    run,
    sweep,
    tune,
)
from ._encodings import decode, describe, encode, layouts
from ._errors import InputError, InputWarning
from ._native import version as __version__
from ._programs import exec as exec  # noqa: F401
from ._programs import flags, prefix
from ._results import (
    Calibration,
    CheckResult,
    Cluster,
    Comparison,
    Finding,
    Record,
    Result,
    RunResult,
    StepTuning,
    Study,
    Table,
    TaskPlace,
)
from ._workload import Workload

# `exec` is left out, so that `from hcclsim import *` does not hide Python's own.
__all__ = [
    "Calibration", "CheckResult", "Cluster", "Comparison", "Finding", "Group", "InputError",
    "InputWarning", "Record", "Result", "RunResult", "Slice", "StepTuning", "Study", "Table",
    "TaskPlace", "Workload", "__version__", "algorithm", "algorithms", "calibrate", "check",
    "cluster", "codegen", "compare", "decode", "describe", "encode", "export", "flags", "import_",
    "layouts", "prefix", "run", "sweep", "tune",
]
