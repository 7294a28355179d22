import json
import os
import pathlib
import subprocess

import pytest


class Program:
    def __call__(self, *words, status=0):
        program = os.environ.get("HCCLSIM", "./hcclsim")
        done = subprocess.run([program, *map(str, words)], capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *words, status=0):
        return json.loads(self(*words, "--json", status=status).stdout)

    def workload(self, folder):
        """The lines that `import` writes, the header first."""
        lines = self("import", folder).stdout.splitlines()
        return [json.loads(line) for line in lines if not line.startswith("#")]


@pytest.fixture
def hcclsim():
    return Program()


@pytest.fixture
def profiles():
    if not os.environ.get("HCCLSIM_SHARED"):
        pytest.skip("needs the data in ../shared")
    return pathlib.Path(os.environ["HCCLSIM_SHARED"], "data/profiler")
