"""The manual's Python runs."""

import pathlib
import re

import pytest


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_blocks_of_a_page_run_in_order(page, capsys):
    blocks = re.findall(r"^```python\n(.*?)^```", pathlib.Path(page).read_text(), re.M | re.S)
    names = {}
    for block in blocks:
        exec(compile(block, page, "exec"), names)
    assert " True " in capsys.readouterr().out
