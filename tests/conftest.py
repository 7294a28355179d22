"""Fixtures for the tests that drive the built program."""

import json
import os
import pathlib
import subprocess
from typing import Any

import pytest


class Program:
    path = os.path.abspath(os.environ.get("HCCLSIM", "hcclsim"))

    def __call__(self, *words: object, status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Expects that exit status; with None, any that the program gives on purpose."""
        done = subprocess.run([self.path, *map(str, words)], capture_output=True, text=True)
        assert done.returncode in ((0, 1, 2) if status is None else (status,)), (
            done.stdout + done.stderr
        )
        return done

    def json(self, *words: object, status: int = 0) -> Any:
        return json.loads(self(*words, "--json", status=status).stdout)

    def workload(self, folder: pathlib.Path) -> list[Any]:
        """The lines that `import` writes, the header first."""
        lines = self("import", folder).stdout.splitlines()
        return [json.loads(line) for line in lines if not line.startswith("#")]


@pytest.fixture
def hcclsim() -> Program:
    return Program()


@pytest.fixture
def profiles() -> pathlib.Path:
    if not os.environ.get("HCCLSIM_SHARED"):
        pytest.skip("needs the data in ../shared")
    return pathlib.Path(os.environ["HCCLSIM_SHARED"], "data/profiler")
