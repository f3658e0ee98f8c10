"""The manual's commands and programs run as written, on small budgets."""

import re
import shlex
from pathlib import Path

import pytest

from studies._cli import build_parser, main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = re.findall(r"(?:^|/bin/)esn (.*)", "".join(blocks(page, "sh")), re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    ["README.md", "docs/tutorial.md", "docs/reference.md", "docs/trust.md", "docs/deployment.md"],
)
def test_a_page_can_be_followed(name, monkeypatch):
    monkeypatch.setattr("studies._methods.reservoirs._defaults.default_trials", lambda folds: 6)
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    lines, programs = commands(ROOT / name), blocks(ROOT / name, "python")
    assert lines or programs
    for line in lines:
        if line[0] not in ("dashboard", "reproduce"):  # the browser tests run these
            assert main(line) == 0, line
    for program in programs:
        exec(program, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for line in commands(page):
        assert "execute" in build_parser().parse_args(line)
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_programs_on_reservoirs_run_one_after_another():
    names = {}
    for program in blocks(ROOT / "docs/reservoirs.md", "python"):
        exec(program, names)
    assert 5 < names["capacity"] < 100
