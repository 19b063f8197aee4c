"""The manual's examples run as written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from skillbench import cli
from skillbench.results import Result


def pages(root):
    return [
        *root.glob("*.md"),
        *(page for folder in ("docs", "envs", "agents", "leaderboards") for page in root.glob(f"{folder}/*.md")),
    ]


@pytest.mark.parametrize("page", ["README.md", "docs/environments.md", "docs/protocols.md"])
def test_examples_run(python_blocks, page):
    names = {}
    exec("".join(python_blocks(page)), names)
    assert {"env", "result"} & names.keys()


def test_a_stock_sb3_agent_gets_a_score_in_about_twenty_lines(python_blocks):
    first, *rest = python_blocks("docs/own-agent.md")
    assert len([line for line in first.splitlines() if line]) <= 20
    names = {}
    exec("".join([first.replace("1_000_000", "60_000"), *rest]), names)
    assert names["result"].scores["survival"] > 0.1  # random actions last 0.02
    assert names["smoothed"].scores != names["result"].scores


def test_the_example_objective_learns_from_the_command_line(python_blocks, command):
    Path("centres.py").write_text("".join(python_blocks("docs/own-objective.md")))
    status, *_ = command("run centres:Centres TreeMaze --set attraction=0.2 --steps 120k --quick --threads 1 --out run")
    result = Result.read(Path("run/result.json"))
    assert (status, result.configuration["settings"]["attraction"]) == (0, 0.2)
    assert result.scores["wsep"] > 20  # random actions score about 1


def test_every_documented_command_parses(root):
    text = "".join(page.read_text("utf-8") for page in pages(root)).replace("\\\n", "")
    lines = re.findall(r"(?m)^skillbench (.*)", text)
    assert len(lines) > 10
    for line in lines:
        assert cli._parser().parse_args(shlex.split(line, comments=True)).command == line.split()[0]


def test_links_lead_somewhere(root):
    links = [
        (page, to) for page in pages(root) for to in re.findall(r"(?<!\")\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert len(links) > 30
    assert [(page.name, to) for page, to in links if not (page.parent / to).exists()] == []
