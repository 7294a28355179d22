"""`exec`, `flags` and `prefix`, which run the hcclsim program that comes with this package.

The runtime takes its process's signals and reaps its children, so it cannot share the interpreter.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from typing import Unpack

from ._errors import InputError
from ._keywords import ExecKeywords, FlagsKeywords, Path, PrefixKeywords, SweepKeywords, word_of
from ._requests import Request, is_path
from ._results import RunResult, Study, result_of_program

_PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "hcclsim")
_BAD_INPUT = 2


def _run_program(request: Request, *last_words: bytes) -> tuple[str, str]:
    """Gives its standard output and its standard error."""
    words = [word_of(_PROGRAM), request.command.encode()]
    for flag, values in request.flags.items():
        words += [flag.encode() + b"=" + value for value in values] or [flag.encode()]
    with subprocess.Popen(
        [*words, *last_words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, errors="replace"
    ) as process:
        try:
            out, error = process.communicate()
        except BaseException:
            process.terminate()  # It ends the ranks and removes its files.
            process.communicate()
            raise
    if process.returncode == _BAD_INPUT:
        raise InputError(("\n" + error).rpartition("\nhcclsim: ")[2].strip())
    if process.returncode < 0:
        raise subprocess.CalledProcessError(process.returncode, process.args, out, error)
    return out, error


def exec(command: Path | Sequence[Path], **keywords: Unpack[ExecKeywords]) -> RunResult | Study:
    """Runs a CANN program, given as a list of words, or with `entry` a custom operator's library.

    What it prints is in the result's `output`. With `begin` or `end`, the result is a Study unless
    the operator goes wrong.
    """
    request = Request("exec", ExecKeywords, keywords)
    parts: list[object] = [command]
    if isinstance(command, Sequence) and not is_path(command):
        parts = list(command)
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as counts:
        if request.counts is not None:
            counts.writelines(",".join(map(str, row)) + "\n" for row in request.counts)
            counts.flush()
            request.add_path("--counts", counts.name)
        answer, output = _run_program(request, b"--json", b"--", *map(word_of, parts))
    if "points" not in json.loads(answer):
        return result_of_program(answer, output)
    whole = Request("sweep", SweepKeywords, {"merge": True})
    whole.add_text("shards", "exec", answer)
    return Study(whole.send())


def flags(**keywords: Unpack[FlagsKeywords]) -> str:
    """The g++ flags that build a CANN program against the simulator."""
    return _run_program(Request("flags", FlagsKeywords, keywords))[0].rstrip("\n")


def prefix(folder: Path) -> str:
    """Makes a folder shaped like an installed CANN, and gives its full path."""
    request = Request("prefix", PrefixKeywords, {})
    return _run_program(request, b"--", word_of(folder))[0].rstrip("\n")
