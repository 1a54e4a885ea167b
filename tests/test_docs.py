"""The docs' examples run, their links lead somewhere, and the reference is current."""

import os
import re
import runpy
import subprocess
import sysconfig
from pathlib import Path

import pandas as pd
import pytest
from samples import ROOT

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def run_examples(page):
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


def commands(page):
    return [block for block in blocks(page, "sh") if block.startswith("sslda ")]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_examples_run(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)
    if page == README:
        assert capsys.readouterr().out.splitlines().count("['scipy/interpolate']") == 2


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=lambda p: p.name)
def test_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    run_examples(DOCS / "cli.md")  # which writes the files that they read
    script = "".join(commands(page))
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    assert len(pd.read_csv("categories.csv")) == len(list(Path("new_pages").rglob("*.txt")))
    assert len(pd.read_csv("grades.csv")) == len(pd.read_csv("drafts.csv"))


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_reference_is_current():
    reference = runpy.run_path(str(DOCS / "make_api.py"))["reference"]()
    assert (DOCS / "api.md").read_text("utf-8") == reference, "run python docs/make_api.py"
