import re
from pathlib import Path

import pytest

from skillbench import typed
from skillbench.sweeps.plan import grids, plan

FILE = """
agents = ["servo", "Blind"]
steps = 1e6
set = { gamma = 0.9 }

[[grid]]
tasks = "walkerfriction"
seeds = "0-1"

[[grid]]
tasks = ["WalkerFeetContact"]
seeds = 0
suffix = "-wide"
set.width = 512
"""


@pytest.mark.parametrize("saved", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_a_file_gives_its_runs(tmp_path, saved):
    (tmp_path / "sweep.toml").write_text(FILE, **saved)
    runs = {run.folder: run for run in plan(grids(tmp_path / "sweep.toml", {"agents": ["servo"]}))}
    assert list(runs) == [
        "servo/WalkerFeetContact/seed-0",
        "servo/WalkerFriction/seed-0",
        "servo-wide/WalkerFeetContact/seed-0",
        "servo/WalkerFeetContact/seed-1",
        "servo/WalkerFriction/seed-1",
    ]
    assert runs["servo/WalkerFriction/seed-1"].base == "servo/WalkerFeetContact/seed-1"
    wide = runs["servo-wide/WalkerFeetContact/seed-0"]
    assert (wide.steps, wide.settings) == (1_000_000, {"gamma": 0.9, "width": 512})


@pytest.mark.parametrize("seeds", [[0, 1, 2], ["0-2"], "0, 1, 2", ["0,1", "2", "1"], "0..2"])
def test_seeds_can_be_typed_in_many_ways(seeds):
    assert typed.parse_seeds(seeds) == [0, 1, 2]


def test_the_projects_sweeps_and_the_manuals_are_valid(root, tmp_path):
    example = re.search(r"(?s)```toml\n(.*?)```", (root / "docs/sweeps.md").read_text("utf-8"))[1]
    (tmp_path / "example.toml").write_text(example)
    counts = {
        path.stem: len(plan(grids(path, {}))) for path in [*root.glob("agents/sweeps/*.toml"), *tmp_path.iterdir()]
    }
    assert counts == {"control": 129, "control-1m": 12, "discovery": 72, "exact": 90, "example": 15}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('agents = "servoo"\ntasks = "AntVelocity"', "did you mean servo"),
        ('agents = "servo"\ntasks = "TreeMaze"', "does not fit TreeMaze"),
        ('agent = "servo"\ntasks = "AntVelocity"', "agents: field required; agent: unknown key"),
        ('agents = []\ntasks = "AntVelocity"', "agents: value should have at least 1"),
        ('agents = "random"\ntasks = "TreeMaze"\nseeds = [-1]', "'-1' is no seed"),
        ('agents = "random"\ntasks = "TreeMaze"\nseeds = [1.5]', "seeds: expected a list"),
        ('agents = "random"\ntasks = "TreeMaze"\nseeds = "0-999999999"', "past the limit of 1,000 seeds"),
        ('agents = "random"\ntasks = "TreeMaze"\nsteps = nan', "is no number of steps"),
        ('agents = "random"\ntasks = "TreeMaze"\nsuffix = "/../x"', "suffix: string should match"),
        ('agents = "random"\ntasks = "TreeMaze"\nenv.layuot = "S"', "did you mean layout"),
        ('agents = "blind"\ntasks = "AntVelocity"\nset.gamma = 2', "blind on AntVelocity: bad setting gamma=2"),
        ('agents = "random"\ntasks = "TreeMaze"\n[[grid]]\n[[grid]]\nsteps = 5', "two grids would both write"),
        ('agents = "planted:Agent"\ntasks = "TreeMaze"', "name it yourself: --agents planted:Agent"),
        ('agents = "random"\ntasks = "planted:TreeMaze"', "name it yourself: --tasks"),
        ("agents = [", "is not valid TOML"),
        ("steps =\xa01", "'steps =\\xa01'"),
    ],
)
def test_a_mistake_is_named_before_any_run(command, text, message):
    Path("sweep.toml").write_text(text, "utf-8")
    Path("planted.py").write_text("raise SystemExit")
    status, _, errors = command("sweep sweep.toml")
    assert (status, len(errors.splitlines())) == (2, 1)
    assert message in errors
    assert not Path("runs").exists()
