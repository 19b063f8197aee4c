"""The boards, the site and comparisons."""

import csv
import html
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skillbench.report import grids, tables
from skillbench.report.tables import Cell, Table
from skillbench.typed import printable

HOSTILE = r"=1+1 <img src=x onerror=alert(1)> [a](b) | *b* $\frac$ \input{x} 50% & {{ 7 }}"
MARKDOWN = MarkdownIt().enable("table").enable("strikethrough")


def section(board, title):
    """The rows of each table under a heading, as lists of cells."""
    text = Path(f"leaderboards/{board}.md").read_text("utf-8").split(f"## {title}\n")[1].split("\n## ")[0]
    rendered = MARKDOWN.render(text)
    rows = [re.findall(r"(?s)<tr>(.*?)</tr>", body) for body in re.findall(r"(?s)<tbody>(.*?)</tbody>", rendered)]
    cells = r"<td[^>]*>(?:<a [^>]*>)?(.*?)(?:</a>)?</td>"
    return [[[html.unescape(cell) for cell in re.findall(cells, row)] for row in table] for table in rows]


def records(name):
    with Path("out", name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_only_rerun_entries_with_three_seeds_rank(command, outsider):
    outsider("good", {"TreeMaze": [-0.2, -0.3, -0.4]})
    outsider("equal", {"TreeMaze": [-0.25, -0.3, -0.35]})
    outsider("claims", {"TreeMaze": [-0.1, -0.11, -0.12]}, rerun=False)
    outsider("short", {"TreeMaze": [-0.05, -0.15]})
    outsider("longer", {"TreeMaze": [-0.1, -0.11, -0.12]}, steps=1_000_001)
    assert command("leaderboard")[0] == 0
    ranked, apart = section("discovery-1M", "TreeMaze")
    assert [row[:2] for row in ranked] == [["1", "equal"], ["1", "good"], ["3", "random"]]
    assert ranked[1][2] == "-0.3 [-0.4, -0.2]"
    assert ranked[1][-3:] == ["3", "3", "no"]  # seeds, 90 s on two threads, and features
    assert [(row[0], row[-1]) for row in apart] == [("short", "under 3 seeds"), ("claims", "self-reported")]
    assert section("discovery-1M", "Overall")[0][1][:3] == ["1", "good", "0.7 [0.6, 0.8]"]
    assert [row[1] for row in section("discovery-10M", "TreeMaze")[0]] == ["longer"]
    assert section("control-10M", "Overall") == []  # an overall rank needs every task


def test_the_cost_of_a_run_on_a_gpu_says_so(command, outsider, edit):
    for run in outsider("gpu", {"TreeMaze": [-0.2, -0.3]}, rerun=False).glob("TreeMaze/*"):
        edit(run, lambda fields: fields["configuration"].update(settings={"device": "cuda"}))
    assert command("leaderboard")[0] == 0
    assert section("discovery-1M", "TreeMaze")[1][0][-3] == "3 + GPU"  # 90 s on two threads
    assert section("discovery-1M", "Overall")[1][0][-2] == "3 + GPU"


def test_a_new_entry_moves_no_one_elses_score(command, outsider):
    command("leaderboard")
    before = section("discovery-1M", "Overall")[0][0]
    outsider("best", {"TreeMaze": [-0.01, -0.02, -0.03]})
    assert "out of date: leaderboards/discovery-1M.md" in command("leaderboard --check")[2]
    command("leaderboard")
    assert section("discovery-1M", "Overall")[0][1] == ["2", *before[1:]]


def test_an_invalid_entry_stops_the_tables(command, entry, edit):
    edit(entry / "TreeMaze/seed-0", lambda fields: fields["scores"].update(goal_return=0))
    for line in ("leaderboard", "leaderboard --check"):
        status, said, _ = command(line)
        assert (status, "random: TreeMaze/seed-0: the score goal_return" in said) == (1, True)
    assert not list(Path("leaderboards").glob("*.md"))


def test_the_site_keeps_files_that_are_not_its_own(command, outsider):
    gone = outsider("gone", {"TreeMaze": [-0.5]})
    command("leaderboard --site site")
    Path("site/entries/notes.html").write_text("mine")
    shutil.rmtree(gone)
    command("leaderboard --site site")
    assert {path.name for path in Path("site/entries").iterdir()} == {"random.html", "notes.html"}
    Path("site/index.html").write_text("mine")
    assert "holds another site" in command("leaderboard --site site")[2]


def test_the_site_sorts_and_opens_entries_offline_and_keeps_names_as_text(command, outsider, browser):
    hostile = outsider("hostile", {"WalkerFeetContact": [900, 950, 1000]}, HOSTILE, steps=10**7)
    outsider("large", {"WalkerFeetContact": [1200, 1300, 11_000]}, "A large one", steps=10**7)
    assert command("leaderboard")[0] == 0
    assert section("control-10M", "WalkerFeetContact")[0][1][1] == HOSTILE

    page, requests, complaints = browser.new_page(offline=True, viewport={"width": 420, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.goto(Path("leaderboards/site/index.html").absolute().as_uri())
    page.click("td >> text=Control, 10M steps")
    names = page.locator("tbody td:nth-child(2)")
    assert names.all_inner_texts() == ["A large one", HOSTILE, "random"]
    for heading, expected in [
        ("mastery", ["A large one", HOSTILE, "random"]),
        ("mastery", ["random", HOSTILE, "A large one"]),
        ("Entry", [HOSTILE, "A large one", "random"]),
    ]:
        page.get_by_role("button", name=heading).click()
        assert names.all_inner_texts() == expected
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    names.first.locator("a").click()
    assert (page.inner_text("h1"), page.url.endswith(f"{hostile.name}.html")) == (HOSTILE, True)
    titles = ["Distance profile", "Performance profile", "Distance heatmap", "Performance heatmap"]
    assert page.locator("figure h3").all_inner_texts() == titles
    assert page.locator("img").count() == 0
    assert min(page.eval_on_selector_all("polyline", "lines => lines.map(line => line.getTotalLength())")) > 900
    assert complaints == []
    assert all(url.startswith(("file:", "data:")) for url in requests)


def test_a_ring_puts_each_heading_where_it_points():
    ring = grids.ring(np.array([-135.0, -45, 45, 135]), 10)
    assert (ring[7, 7], ring[7, 2], ring[2, 2], ring[2, 7]) == (45, 135, -135, -45)
    assert np.isnan(ring[5, 5])


@given(text=st.text("\\`*_[]()<>|~&$#!:@=+-{}%^ \n\x1bawé.w/", min_size=1))
def test_any_text_stays_text(text):
    table = Table("", ["name", "next"], [[Cell(text), Cell("end")]])
    cells = re.findall(r"<td>(.*?)</td>", MARKDOWN.render(tables.markdown(table)))
    assert [html.unescape(cell).replace("\u2060", "") for cell in cells] == [printable(text), "end"]
    assert "<" not in cells[0]

    row = tables.latex(table).split("\\midrule\n")[1].split(" & end")[0]
    assert not re.search(r"[\\&%$#_{}~^\[]", re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[][*]\}", "", row))

    (_, (cell, number)) = csv.reader(tables.as_csv(["name", "value"], [[text, -1.5]]).splitlines())
    assert (cell.removeprefix("'"), cell[:1] in tuple("=+-@"), number) == (printable(text), False, "-1.5")


def test_a_comparison_worked_by_hand(command, outsider, browser):
    outsider("first", {"TreeMaze": [-0.1, -0.2, -0.3, -0.4, -0.9], "WalkerFeetContact": [1000, 2000, 3000]}, HOSTILE)
    outsider("second", {"TreeMaze": [-0.35, -0.5, -0.6, -0.7, -0.8], "WalkerFeetContact": [500, 1000, 1500]})
    status, said, _ = command("compare leaderboards --out out")
    assert (status, HOSTILE in said) == (0, True)

    scores = {(row["task"], row["agent"], row["score"]): row for row in records("scores.csv")}
    assert float(scores["TreeMaze", f"'{HOSTILE}", "goal_return"]["iqm"]) == pytest.approx(-0.3)
    walker = scores["WalkerFeetContact", "second", "mastery"]
    assert [float(walker[name]) for name in ("seeds", "iqm", "low", "high")] == pytest.approx([3, 1000, 500, 1500])
    pairs = {row["task"]: row for row in records("pairs.csv") if row["b"] == "second"}
    maze = [float(pairs["TreeMaze"][name]) for name in ("probability_of_improvement", "u", "p")]
    assert maze == pytest.approx([19 / 25, 19, 56 / 252])
    assert (float(pairs["WalkerFeetContact"]["u"]), pairs["WalkerFeetContact"]["p"]) == (7.5, "")

    latex = Path("out/tables.tex").read_text("utf-8")
    assert r"\textbackslash{}input\{x\} 50\% \&" in latex
    assert r"second & $3$ & $1{,}000\ [500, 1{,}500]$" in latex
    assert {"profiles.pdf", "scores-WalkerFeetContact.pdf", "adaptation.pdf"} <= {
        path.name for path in Path("out").iterdir()
    }
    page = browser.new_page(offline=True)
    page.goto(Path("out/comparison.html").absolute().as_uri())
    assert HOSTILE in page.locator("td").all_inner_texts()
    assert min(page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")) > 300


def test_a_lower_distance_wins(command, outsider):
    outsider("near", {"WalkerFeetContact": [1, 2, 3]})
    sources = "Mine=leaderboards/entries/near leaderboards/entries/random/WalkerFeetContact"
    assert command(f"compare {sources} --score distance --out out")[0] == 0
    assert [(row["a"], row["probability_of_improvement"]) for row in records("pairs.csv")] == [("Mine", "1.0")]
    assert "did you mean distance" in command("compare leaderboards --score distnace")[2]


def test_unlike_runs_are_not_pooled_and_a_run_counts_once(command, entry, edit):
    for name in ("plain", "again", "tuned", "rough"):
        shutil.copytree(entry / "TreeMaze", f"runs/{name}")
    for folder in Path("runs").glob("*/*"):
        settings = {"gamma": 0.5 if folder.parent.name == "tuned" else 0.9}
        edit(folder, lambda fields, settings=settings: fields["configuration"].update(settings=settings))
    edit(Path("runs/rough/seed-0"), lambda fields: fields.update(quick=True))
    status, said, _ = command("compare runs --out out")
    assert (status, "training seed: 5." in said) == (0, True)
    assert {row["agent"]: row["seeds"] for row in records("scores.csv")} == {
        "random (quick=false, gamma=0.9)": "3",
        "random (quick=false, gamma=0.5)": "3",
        "random (quick=true, gamma=0.9)": "1",
    }
