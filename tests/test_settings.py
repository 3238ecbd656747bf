import re
import tomllib
from pathlib import Path

import pytest

from revalue import InputError, RevalueError, load
from revalue.settings import Settings
from revalue.store.workspace import Workspace


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gate]\nmax_eror = 1", "gate.max_eror: unknown key"),
        ("threads = 0", "threads"),
        ("[[scenarios.crash.moves]]\npath = { 12 = -15 }", "scenarios.crash.moves.0.path.12"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    (tmp_path / "revalue.toml").write_text(text)
    with pytest.raises(InputError, match=f"revalue.toml: {message}"):
        _ = Workspace.at(tmp_path).settings


def test_the_first_settings_file_is_valid_once_uncommented(tmp_path):
    Workspace.at(tmp_path).create()
    lines = re.findall(r"^# (\[.*|\w+ = .*)$", (tmp_path / "revalue.toml").read_text(), re.MULTILINE)
    settings = Settings.model_validate(tomllib.loads("\n".join(lines)))
    assert (settings.gate, list(settings.scenarios)) == (Settings().gate, ["electric-slump"])


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in (Path(__file__).parents[1] / "docs").glob("*.md"))
    sections = Settings().model_dump()
    keys = [*sections, *(key for section in sections.values() if isinstance(section, dict) for key in section)]
    assert [key for key in keys if not re.search(rf"[`\[.]{key}[`\].]", manual)] == []


def test_an_empty_or_newer_workspace_is_refused_untouched(tmp_path):
    with pytest.raises(InputError, match="No model is live"):
        load(tmp_path / "none")
    (tmp_path / "format").write_text("99")
    with pytest.raises(RevalueError, match="format 99"):
        load(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["format"]
