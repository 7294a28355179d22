import subprocess
import sys
import textwrap

import pytest

from hcclsim import _algorithms


@pytest.fixture
def command():
    """Runs the program, which is the reference for the module's answers."""
    def run(*words):
        return subprocess.run(["./hcclsim", *map(str, words)], capture_output=True, text=True)
    return run


@pytest.fixture
def python():
    """Runs a script in a new interpreter, and gives what it printed."""
    def run(script):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            capture_output=True, text=True, timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout
    return run


@pytest.fixture(autouse=True)
def forget_algorithms(monkeypatch):
    monkeypatch.setattr(_algorithms, "_functions", _algorithms._functions)
    monkeypatch.setattr(_algorithms, "_registry", _algorithms._registry)
