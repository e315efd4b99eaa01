import re
import shlex
from collections import Counter
from pathlib import Path

import click
import pytest

from hetermpc.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = [line for page in PAGES for line in re.findall(r"^hetermpc (.+)", page.read_text("utf-8"), re.MULTILINE)]


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_in_the_manual_is_understood(line):
    command, words = main, shlex.split(line, comments=True)
    while isinstance(command, click.Group):
        command = command.commands[words.pop(0)]
    assert not command.make_context(command.name, words).args


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_no_folder_has_more_than_16_modules():
    tops = ("benchmarks", "data_loaders", "eval", "graphs", "hetermpc", "tests")
    sizes = Counter(module.parent for top in tops for module in (ROOT / top).rglob("*.py"))
    assert [folder for folder, size in sizes.items() if size > 16] == []
