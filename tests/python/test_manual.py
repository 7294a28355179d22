"""The manual's Python runs."""

import pathlib
import re

import pytest


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/python.md"])
def test_the_blocks_of_a_page_run_in_order(page, capsys):
    text = pathlib.Path(page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)
    names = {}
    for block in blocks:
        exec(compile(block, page, "exec"), names)
    assert " True " in capsys.readouterr().out


@pytest.mark.parametrize("part", [r"^```.*?^```", r"\]\((docs/.*?)\)", r"\d+\.\d+"])
def test_both_readmes_have_the_same_blocks_links_and_figures(part):
    english, chinese = (
        sorted(re.findall(part, pathlib.Path(page).read_text(encoding="utf-8"), re.M | re.S))
        for page in ("README.md", "README.zh.md")
    )
    assert english == chinese != []
