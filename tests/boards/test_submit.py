import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from skillbench.leaderboard.entry import Metadata
from skillbench.results import Result

PAGE = "leaderboards/README.md"


@pytest.fixture
def runs(entry):
    """The stored entry's results, as the folders of runs."""
    shutil.copytree(entry, "runs", ignore=shutil.ignore_patterns("entry.toml"))
    return Path("runs")


def everything(folder="leaderboards"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_an_agent_written_outside_the_package_reaches_the_board(command, entry, root, python_blocks, monkeypatch):
    """The walk-through of the rules for entrants, as it is written there."""
    Path("corridors.py").write_text(python_blocks(PAGE)[0] + '\nopen("imported", "w").close()\n')
    blocks = re.findall(r"```sh\n(.*?)```", (root / PAGE).read_text("utf-8").replace("\\\n", ""), re.DOTALL)
    evaluate, submit, verify = (
        re.search(f"skillbench ({name}[^;\n]*)", "".join(blocks))[1] for name in ("evaluate", "submit", "verify")
    )
    for seed in "012":
        assert command("", *shlex.split(evaluate.replace("$seed", seed)))[0] == 0
    assert command("", *shlex.split(submit))[0] == 0
    assert re.search(
        r"\[Corridors\]\(entries/corridors\).*self-reported", Path("leaderboards/discovery-1M.md").read_text()
    )
    assert command("leaderboard --check")[0] == 0

    # The maintainer has only the entry.
    shutil.rmtree("runs")
    for name in ("corridors.py", "imported"):
        Path(name).unlink()
    monkeypatch.delitem(sys.modules, "corridors")
    assert command("verify leaderboards")[0] == 0
    for options in ("", "--code other", "--code corridors:seed0"):
        status, said, _ = command(f"verify leaderboards/entries/corridors --rerun {options}")
        assert (status, "add --code corridors" in said) == (1, True)
    assert not Path("imported").exists()
    assert command("", *shlex.split(verify))[0] == 0
    monkeypatch.delitem(sys.modules, "corridors")
    table = Path("leaderboards/discovery-1M.md").read_text()
    assert re.search(r"\| 1 \| \[Corridors\]\(entries/corridors\) \| -0\.1\d+ \[", table)
    assert "| 2 | [random]" in table
    assert command("leaderboard --check")[0] == 0

    with Path("leaderboards/entries/corridors/code/corridors.py").open("a") as file:
        file.write("# changed\n")
    assert "out of date" in command("leaderboard --check")[2]


def test_an_entry_holds_results_and_policies_whole_and_grows(command, runs):
    (runs / "TreeMaze/seed-0/report.html").write_text("")
    assert command("submit runs/TreeMaze --name", "Zoë's agent (v2)", "--authors", "A. Person", "B")[0] == 0
    target = Path("leaderboards/entries/zoe-s-agent-v2")
    assert Metadata.read(target) == Metadata(name="Zoë's agent (v2)", authors=["A. Person", "B"])
    with (target / "entry.toml").open("a") as file:
        file.write("# my note\n")
    status, said, _ = command("submit runs --entry zoe-s-agent-v2")
    assert (status, "WalkerFriction: 1 seed; it needs 3 to rank" in said) == (0, True)
    assert "# my note" in (target / "entry.toml").read_text()
    for path in runs.rglob("result.json"):
        copy = target / path.relative_to(runs)
        assert Result.read(copy) == Result.read(path)
        assert {child.name for child in copy.parent.iterdir()} == {"result.json", "policy.safetensors"}


def test_nothing_is_overwritten_unasked(command, runs, edit):
    edit(runs / "TreeMaze/seed-0", lambda fields: fields.update(evaluation_seconds=99.0))
    before = everything()
    for line, message in [
        ("runs", "already has another TreeMaze/seed-0"),
        ("runs/PolytopeGrid --authors Me", "has the authors"),
    ]:
        status, _, errors = command(f"submit {line}")
        assert (status, message in errors, everything()) == (2, True, before)
    assert command("submit runs --replace")[0] == 0
    assert Result.read(Path("leaderboards/entries/random/TreeMaze/seed-0/result.json")).evaluation_seconds == 99


@pytest.mark.parametrize(
    ("options", "how", "message"),
    [
        ("--name mine", {}, "a new entry needs --authors"),
        ("--name mine --authors Me", {"quick": True}, "a --quick evaluation"),
        ("--name mine --authors Me", {"seed": 1}, "a second result of TreeMaze with seed 1"),
        ("--name mine --authors Me --link file:///etc", {}, "link: it must be a web address"),
        ("--entry ../outside --authors Me", {}, "an entry's folder is named in"),
        ("--name ... --authors Me", {}, "choose one with --entry"),
        ("--name mine --authors Me --code absent.py", {}, "absent.py"),
        ("--entry other --name Random --authors Me", {}, "its name is that of the entry random"),
        ("--authors Me", {"agent": "mine:policy"}, "name the entry with --name"),
        ("--name mine --authors Me", {"steps": None}, "declare each run's steps with --steps"),
        ("--name mine --authors Me --steps 11M", {"steps": None}, "overruns the budget of 10M"),
    ],
)
def test_a_refused_submission_writes_nothing(command, runs, edit, options, how, message):
    edit(runs / "TreeMaze/seed-0", lambda fields: fields.update(how))
    before = everything(".")
    status, said, errors = command(f"submit runs/TreeMaze {options}")
    assert status
    assert message in said + errors
    assert everything(".") == before


def test_a_folder_of_code_goes_in_without_its_hidden_files(command, runs):
    for name in ("agent.py", ".env", ".git/config", "__pycache__/agent.pyc", "weights/0.npy"):
        Path("mine", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mine", name).write_text("")
    assert command("submit runs/TreeMaze --name mine --authors Me --code mine")[0] == 0
    code = Path("leaderboards/entries/mine/code/mine")
    assert {str(path.relative_to(code)) for path in everything(code)} == {"agent.py", "weights/0.npy"}
    Path("mine/secret").symlink_to(Path("mine/.env").absolute())
    assert "code/mine/secret: it is a link" in command("submit runs/TreeMaze --name other --authors Me --code mine")[1]
