"""The manual's commands and links."""

import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
import typer.main

from benchmarks.running import COMMAND
from revalue.app.cli.main import app
from revalue.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = ("data-engineer", "ml-lead", "operations")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_guides_commands_run_in_turn(served, tmp_path):
    served(tmp_path / "revalue-home")
    script = "".join(block for guide in GUIDES for block in blocks(ROOT / "docs" / f"{guide}.md", "sh"))
    environment = os.environ | {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}", "REVALUE_HOME": ""}
    done = subprocess.run(["sh", "-exc", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "v1 was rebuilt, and gives the same" in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_and_option_that_a_page_shows_exists(page):
    shown = [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    for line in (
        line for line in [*shown, *re.findall(r"`([^`\n]+)`", page.read_text())] if line.startswith("revalue ")
    ):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)[1:]
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))) <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere_and_settings_are_valid(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], anchor
    for given in map(tomllib.loads, blocks(page, "toml")):
        if given.keys() & Settings.model_fields.keys():
            Settings.model_validate(given)
