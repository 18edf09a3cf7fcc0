"""The manual's links lead somewhere, its commands use options that exist, and its scripts run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, ksweep

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_links_and_anchors_resolve(page):
    links = re.findall(r"\]\(([^):\s]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_commands_take_the_options_shown():
    manual = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
    shown = {
        (command, option)
        for command, rest in re.findall(r"\bksweep ([a-z]+) ([^`|#\n]*)", manual)
        for option in re.findall(r" (--[a-z-]+)", " " + rest)
    }
    assert ("run", "--budget") in shown
    helps = {command: ksweep(command, "--help").stdout.split() for command in dict(shown)}
    assert [(command, option) for command, option in shown if option not in helps[command]] == []


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("README.md", "output/twice-1.h5"),
        ("docs/tutorial.md", "registers"),
        ("docs/serve.md", "try-3 wrong_result"),
    ],
)
def test_the_first_script_of_a_page_runs(name, printed):
    job, script = (
        re.search(rf"```{kind}\n(.*?)```", (ROOT / name).read_text(), re.S)[1]
        for kind in ("yaml", "python")
    )
    Path("scale.yaml").write_text(job)
    paths = {"PATH": f"{BUILD}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT / "src/python")}
    env = {**os.environ, **paths, "KSWEEP_DEVICE": "host"}
    assert printed in subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
