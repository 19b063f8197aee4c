import csv
import hashlib
import json
import subprocess
import sys
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import pytest

import skillbench
from skillbench import cli, files, typed
from skillbench.agents import AGENTS
from skillbench.errors import InputError
from skillbench.evaluation import score
from skillbench.results import Result
from skillbench.tasks import TASKS

SMALL = "--set n_envs=8 --set width=16 --threads 1"
WALKER = f"run servo WalkerFeetContact --steps 1k --quick {SMALL}"


def strict_json(path):
    return json.loads(Path(path).read_text(), parse_constant=pytest.fail)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "walker"
    assert cli.main([*WALKER.split(), "--seed", "3", "--out", str(folder)]) == 0
    return folder


def test_a_run_writes_its_files_and_scores_its_saved_policy(walker):
    assert set(contents(walker)) == {"result.json", "policy.safetensors", "report.html", "progress.csv"}
    result = strict_json(walker / "result.json")
    expected = {
        "format": 1,
        "agent": "servo",
        "task": "WalkerFeetContact",
        "env_id": "SkillBench/WalkerFeetContact-v0",
        "env_options": {},
        "protocol_version": 1,
        "trained_on": "WalkerFeetContact",
        "seed": 3,
        "evaluation_seed": 3,
        "quick": True,
        "rankable": False,
        "steps": 1000,
        "threads": 1,
        "policy_sha256": hashlib.sha256((walker / "policy.safetensors").read_bytes()).hexdigest(),
    }
    assert {name: result[name] for name in expected} == expected
    assert result["configuration"]["settings"]["width"] == 16
    assert result["versions"]["mujoco"].startswith("4.2")
    assert score(result["protocol"], result["measurements"], result["task"]) == result["scores"]
    assert skillbench.evaluate(skillbench.load(walker), "WalkerFeetContact", 3, quick=True).scores == result["scores"]
    with (walker / "progress.csv").open() as log:
        assert [int(row["steps"]) for row in csv.DictReader(log)] == [256, 512, 768, 1000]


def test_a_finished_run_is_never_overwritten(walker, command):
    before = contents(walker)
    status, output, errors = command(f"{WALKER} --seed 3 --out", walker)
    assert (status, "already holds this run" in errors, "survival" in output) == (0, True, True)
    for change, named in (("--seed 4", "seed 3, not 4"), ("--seed 3 --set gamma=0.5", "gamma 0.99")):
        status, _, errors = command(f"{WALKER} {change} --out", walker)
        assert (status, named in errors) == (2, True)
    assert command("evaluate", walker, "WalkerFeetContact", "--out", walker)[0] == 2
    assert contents(walker) == before


def test_evaluate_keeps_a_policys_history_and_never_reuses_a_folder(walker, command):
    for _ in range(2):
        assert command("evaluate", walker, "walkerfeetcontact", "--quick", "--env", "integrator=rk4")[0] == 0
    first, second = sorted(Path("runs/evaluations").iterdir())
    result, original = Result.read(first / "result.json"), Result.read(walker / "result.json")
    assert (result.seed, result.evaluation_seed, result.env_options) == (3, 0, {"integrator": "rk4"})
    assert (result.steps, result.seconds, result.curve) == (original.steps, original.seconds, original.curve)
    assert contents(second)["policy.safetensors"] == contents(walker)["policy.safetensors"]


def test_a_run_is_scored_and_filmed_on_its_adaptation_task(walker, command):
    assert command(f"evaluate {walker} WalkerFriction --quick --out scored")[0] == 0
    result = Result.read(Path("scored/result.json"))
    assert (result.trained_on, result.protocol) == ("WalkerFeetContact", "few-shot")
    assert result.measurements["levels"] == [0, 1, 2.5, 5]
    assert "Score by level" in Path("scored/report.html").read_text()
    assert command(f"play {walker} --task WalkerFriction --env friction=0 --seconds 0.05 --out ice.gif")[0] == 0
    assert len(imageio.mimread("ice.gif")) == 2


def test_evaluate_scores_a_users_function(command):
    Path("still_policy.py").write_text("def policy(observation, skill):\n    return 0 * observation\n")
    status, output, _ = command("evaluate still_policy:policy TreeMaze --quick --out scored")
    assert (status, output.split()[4:6]) == (0, ["goal_return", "-1"])
    result = strict_json("scored/result.json")
    assert (result["agent"], result["steps"], result["policy_sha256"]) == ("still_policy:policy", None, None)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run servo WalkerFootContact", "did you mean WalkerFeetContact"),
        ("run sevro WalkerFeetContact", "did you mean servo"),
        ("run servo TreeMaze", "does not fit TreeMaze; these do: random, diayn"),
        ("run servo WalkerFeetContact --set gama=0.9", "did you mean gamma"),
        ("run servo WalkerFeetContact --set gamma=2", "gamma='2': input should be less than 1"),
        ("run servo WalkerFeetContact --set weight=nan", "weight='nan'"),
        ("run servo WalkerFeetContact --set learner=dqn", "'ppo', 'sac', 'tqc' or 'crossq'"),
        ("run servo WalkerFeetContact --set gamma", "is not NAME=VALUE"),
        ("run servo WalkerFeetContact --steps lots", "no number of steps"),
        ("run servo WalkerFeetContact --seed -1", "--seed must be from 0 to"),
        ("run servo WalkerFeetContact --threads 0", "threads must be"),
        ("run servo WalkerFeetContact --env integrater=rk4", "did you mean integrator"),
        ("run servo WalkerFeetContact --out taken/run", "cannot write to taken"),
        ("run servo WalkerFeetContact --env robot=Ant", "robot is what makes WalkerFeetContact that task"),
        ("run random AntXY --set width=3", "unknown setting"),
        ("run wsep TreeMaze --env layout=@missing.txt", "missing.txt"),
        ("run wsep TreeMaze --env layout=S#.", "cut in two"),
        ("run misl PolytopeRandom --env states=200", "10,000"),
        ("run misl Polytope --env transitions=[[[null]]]", "transitions[0, 0, 0] is None"),
        ("run json:loads TreeMaze", "no agent class"),
        ("run servo", "required: TASK"),
        ("evaluate nowhere WalkerFeetContact", "no run folder or policy file at nowhere"),
        ("evaluate taken WalkerFeetContact", "damaged"),
        ("evaluate no_such_module:policy AntXY", "cannot import no_such_module"),
        ("evaluate json:policy AntXY", "no attribute policy"),
        ("evaluate {walker} AntFeetContact", "this policy drives Walker"),
        ("evaluate {walker} WalkerJump", "skills and observations of WalkerFeetContact"),
        ("evaluate {walker} PolytopeGrid", "not a policy that acts"),
        ("evaluate {walker} AntGravity", "takes a policy trained on AntFeetContact"),
        ("evaluate {walker} AntObstacle", "takes a policy trained on AntVelocity"),
        ("evaluate {walker} WalkerFriction --env friction=6", "from 0 to 5"),
        ("run servo WalkerFriction", "skillbench run servo WalkerFeetContact"),
        ("play {walker} --skill 0.5", "has 2 numbers"),
        ("play {walker} --skill 0.5,-1", "not between"),
        ("play {walker} --skill fast", "takes numbers"),
        ("play {walker} --out film.txt", ".gif or .mp4"),
        ("play json:loads", "--task"),
        ("train", "invalid choice"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(command, walker, line, message):
    Path("taken").write_text("a file")
    status, output, errors = command(line.format(walker=walker))
    assert status != 0
    assert (output, errors.count("\n")) == ("", 1)
    assert message in errors
    assert [path.name for path in Path().rglob("*") if path.is_file()] == ["taken"]


def test_two_commands_cannot_share_a_folder(command):
    with files.claim(Path("busy")):
        assert "another skillbench command" in command(f"{WALKER} --out busy")[2]


@pytest.mark.parametrize("text", ["10000000", "10_000_000", "1e7", "10M", "10m", "10,000,000", "10000k", "1.0e7"])
def test_steps_can_be_typed_in_many_ways(text):
    assert typed.parse_steps(text) == 10_000_000


@pytest.mark.parametrize("text", ["0", "-5", "1.5", "1,5M", "nan", "inf", "1e99", "M", ""])
def test_other_steps_are_refused(text):
    with pytest.raises(InputError):
        typed.parse_steps(text)


def test_list_shows_every_task_agent_and_setting(command):
    assert {*TASKS, *AGENTS} <= set(command("list")[1].split())
    assert {"n_skills", "gradient_penalty"} <= set(command("list wsep TreeMaze")[1].split())


def test_help_loads_nothing_heavy():
    code = "import sys, skillbench.cli as c; c.main([]); print({'torch', 'mujoco', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")


@pytest.mark.parametrize("name", ["film.gif", "film.mp4"])
def test_play_films_the_chosen_skills_side_by_side(command, walker, name):
    assert command(f"play {walker} --skill 0.2 0.7 --skill 0.5,0.5 --seconds 0.16 --out {name}")[:2] == (0, f"{name}\n")
    frames = imageio.mimread(name)
    assert (len(frames), frames[0].shape[:2]) == (5, (288, 576))
    assert np.abs(frames[-1][..., :3].astype(int) - frames[0][..., :3]).mean() > 0.3


def test_a_layout_file_is_trained_on_scored_and_filmed(command):
    Path("maze.txt").write_bytes(b"\xef\xbb\xbf  ..S..\r\n  .###.\r\n\r\n")
    assert command(f"run metra TreeMaze --steps 500 --quick --env layout=@maze.txt --out run {SMALL}")[0] == 0
    assert np.shape(strict_json("run/result.json")["measurements"]["goal_returns"]) == (4, 2)
    assert command("play run --skill 0 3 --seconds 0.3")[1].strip() == str(Path("run/skills.gif"))
    assert imageio.mimread("run/skills.gif")[0].shape[:2] == (164, 576)


def test_an_exact_solver_runs_within_the_tasks_number_of_skills(command):
    for agent, mac in (("pwsep", 0), ("misl", 0.4)):
        assert command(f"run {agent} PolytopeTriangle --out {agent}")[0] == 0
        result = Result.read(Path(agent, "result.json"))
        assert (result.scores["mac"], result.rankable, result.steps) == (pytest.approx(mac), True, 0)
    assert command("run pwsep PolytopeRandom --set n_skills=all --out all")[0] == 0
    result = Result.read(Path("all/result.json"))
    assert (result.scores["vertices"], result.rankable) == (1, False)
    assert skillbench.evaluate(skillbench.load("all"), "PolytopeRandom").scores == result.scores


def test_a_local_search_says_so(command):
    status, output, _ = command("run pwsep PolytopeRandom --env states=40 --out large")
    assert (status, "local search" in output, "too many vertices" in output) == (0, True, True)
    assert strict_json("large/result.json")["measurements"]["exhaustive"] is False


def test_an_infinite_wac_survives_in_strict_json(command):
    Path("mdp.json").write_text("[[[1, 0], [0, 1]],\n [[1, 0], [0, 1]]]\n")
    assert command("run random Polytope --env transitions=@mdp.json --out run")[0] == 0
    assert strict_json("run/result.json")["scores"]["wac"] == "inf"
    assert Result.read(Path("run/result.json")).scores["wac"] == np.inf
