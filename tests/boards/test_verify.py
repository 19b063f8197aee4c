import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import skillbench
from skillbench import storage
from skillbench.evaluation.episodes import Trial
from skillbench.leaderboard import checks, marks, rerun
from skillbench.results import Result
from skillbench.sources import sha256

WALKER, MAZE, FRICTION, GRID = (
    "WalkerFeetContact/seed-1",
    "TreeMaze/seed-1",
    "WalkerFriction/seed-0",
    "PolytopeGrid/seed-0",
)


def refusal(command, entry, options=""):
    status, said, errors = command(f"verify {entry} {options}")
    assert (status, errors) == (1, "skillbench: 1 entry of 1 refused\n")
    return said


def keep_only(entry, run):
    for folder in {*entry.glob("*/seed-*")} - {entry / run}:
        shutil.rmtree(folder)


def test_the_stored_entry_is_valid_and_its_mark_holds(command, entry):
    assert command(f"verify {entry}") == (0, "random: 8 results valid\n", "")
    assert marks.is_rerun(checks.inspect(entry))


def test_the_projects_own_entries_are_valid_and_their_tables_current(command, root):
    assert command("leaderboard --check", root / "leaderboards")[0] == 0


def drop_a_skill(fields):
    fields["measurements"] = {name: values[1:] for name, values in fields["measurements"].items()}


def repeat_a_skill(fields):
    fields["measurements"]["skills"][0] = fields["measurements"]["skills"][1]


@pytest.mark.parametrize(
    ("run", "how", "message"),
    [
        (WALKER, lambda r: r["scores"].update(mastery=3000), "the score mastery is 3000, and its measurements give 0"),
        (MAZE, lambda r: r["scores"].update(wsep=60.0), "the score wsep is 60"),
        (GRID, lambda r: r["scores"].update(mac=0), "the score mac is 0"),
        (FRICTION, lambda r: r["scores"].pop("gain"), "the score gain is missing"),
        (WALKER, lambda r: r["env_options"].update(integrator="rk4"), "changes the environment options"),
        (WALKER, lambda r: r["configuration"]["env_options"].update(integrator="rk4"), "the environment options"),
        (WALKER, lambda r: r["scores"].update(mastery=float("nan")), "NaN is not a finite number"),
        (WALKER, lambda r: r["scores"].update(mastery="inf"), "the score mastery is inf"),
        (WALKER, lambda r: r["measurements"].update(length=["NaN"] * 625), "length holds something that is not"),
        (WALKER, lambda r: r["measurements"].update(length=[10**400] * 625), "length holds something that is not"),
        (WALKER, lambda r: r["measurements"].update(length=[2000] * 625), "length is not all from 0 to 1000"),
        (WALKER, lambda r: r["measurements"]["observed"][3].pop(), "observed has rows of unequal length"),
        (WALKER, drop_a_skill, "a skill, level or episode is missing"),
        (WALKER, repeat_a_skill, "skills is not the task's own"),
        (MAZE, lambda r: r["measurements"]["goal_returns"].append([0] * 4), "has shape (5, 4), not (4, 4)"),
        (FRICTION, lambda r: r["measurements"].update(kept_skill=[0.123, 0.5]), "not on the task's grid"),
        (GRID, lambda r: r["measurements"].update(weights=[0.2] * 5, occupancies=[[0.25] * 4] * 5), "more than"),
        (GRID, lambda r: r["measurements"].update(weights=[0.5]), "cannot be scored"),
        (WALKER, lambda r: r.update(quick=True, rankable=False), "a --quick evaluation"),
        (WALKER, lambda r: r.update(steps=10_000_001), "overruns the budget of 10M"),
        (MAZE, lambda r: r.update(steps=1_000_001), "overruns the budget of 1M"),
        (WALKER, lambda r: r["configuration"].update(budget=1_000_000), "its seeds are of two budgets"),
        (WALKER, lambda r: r.update(steps=None), "does not say how many steps"),
        (WALKER, lambda r: r.update(format=2), "is of format 2, and this release reads 1"),
        (WALKER, lambda r: r.update(protocol_version=0), "protocol_version is 0"),
        (WALKER, lambda r: r.update(protocol="exact"), "protocol is 'exact'"),
        (WALKER, lambda r: r.update(env_id="SkillBench/WalkerFeetContact-v9"), "env_id is"),
        (WALKER, lambda r: r["versions"].update(mujoco="3.3.0"), "the version of MuJoCo is '3.3'"),
        (WALKER, lambda r: r.update(task="../../elsewhere"), "it is a result of ../../elsewhere"),
        (WALKER, lambda r: r.update(seed=7), "a run of seed 7, filed under seed 1"),
        (WALKER, lambda r: r.update(reads_features=True), "reads_features is not that of its policy file"),
        (WALKER, lambda r: r.update(diverged=4), "diverged is 4"),
        (WALKER, lambda r: r.update(seconds=-1), "seconds or threads are out of range"),
        (WALKER, lambda r: r.update(policy_sha256="0" * 64), "is not the policy that was scored"),
        (FRICTION, lambda r: r.update(trained_on="WalkerFriction"), "trained_on is 'WalkerFriction'"),
        (WALKER, lambda r: r["configuration"].update(x=json.loads("[" * 40 + "]" * 40)), "past the limit of 32 levels"),
    ],
)
def test_an_edited_result_is_refused_by_name(command, entry, edit, run, how, message):
    edit(entry / run, how)
    lines = refusal(command, entry).splitlines()
    assert any(message in line and run.split("/")[0] in line for line in lines), lines


def truncate(path):
    path.write_bytes(path.read_bytes()[:-40])


def replace_with_link(path, target):
    shutil.move(path, target)
    path.symlink_to(Path(target).absolute())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda e: truncate(e / WALKER / "result.json"), f"{WALKER}: result.json is not valid JSON"),
        (lambda e: truncate(e / WALKER / "policy.safetensors"), f"{WALKER}: policy.safetensors is damaged"),
        (lambda e: (e / WALKER / "result.json").write_text("[" * 100_000), "nested past the limit"),
        (lambda e: (e / WALKER / "result.json").write_text("[]"), "result.json is no result"),
        (lambda e: (e / WALKER / "result.json").write_text('{"format": 1, "format": 1}'), "appears twice"),
        (lambda e: (e / WALKER / "result.json").unlink(), f"{WALKER}: result.json is missing"),
        (lambda e: (e / WALKER / "policy.safetensors").unlink(), f"{WALKER}: policy.safetensors is missing"),
        (lambda e: os.truncate(e / WALKER / "result.json", 3 << 20), "result.json: it is past the limit of 2 MB"),
        (lambda e: os.truncate(e / WALKER / "policy.safetensors", 1 << 34), "it is past the limit of 16 MB"),
        (lambda e: (e / "code/a/b/c/d/e/f/g/h/i").mkdir(parents=True), "past the limit of 8 folders deep"),
        (lambda e: replace_with_link(e / WALKER / "result.json", "outside"), f"{WALKER}/result.json: it is a link"),
        (lambda e: replace_with_link(e / "TreeMaze", "outside"), "TreeMaze: it is a link"),
        (lambda e: replace_with_link(e / "entry.toml", "outside"), "entry.toml: it is a link"),
        (lambda e: replace_with_link(e, "random"), "it is a link"),
        (lambda e: os.mkfifo(e / "pipe"), "pipe: it is a link or a device"),
        (lambda e: (e / WALKER / "report.html").write_text(""), "report.html: an entry holds only"),
        (lambda e: (e / "\x1b[2Jx").write_text(""), "?[2Jx: an entry holds only"),
        (lambda e: (e / "TreeMaze").rename(e / "AntJump"), "AntJump is no ranked task"),
        (lambda e: shutil.rmtree(e / "WalkerFeetContact/seed-0"), "needs its base task's, WalkerFeetContact/seed-0"),
        (lambda e: shutil.copytree(e / MAZE, e / "TreeMaze/seed-7"), "one run is filed under two seeds"),
        (lambda e: (e / "entry.toml").unlink(), "entry.toml is missing"),
        (lambda e: (e / "entry.toml").write_text("format = 2\nnew = 1"), "entry.toml is of format 2"),
        (lambda e: (e / "entry.toml").write_text('name = "cut'), "entry.toml is not valid TOML"),
        (lambda e: (e / "entry.toml").write_text("a = " + "[" * 9000), "entry.toml is not valid TOML"),
        (lambda e: (e / "entry.toml").write_text("#" * 300_000), "entry.toml is past the limit of 256 KB"),
        (lambda e: (e / "entry.toml").write_bytes(b'name = "Ren\xe9"'), "entry.toml is not UTF-8"),
        (
            lambda e: (e / "entry.toml").write_text('name = "a"\nauthor = "b"'),
            "authors: field required; author: unknown",
        ),
        (
            lambda e: (e / "entry.toml").write_text('name="a"\nauthors="b"\nlink="javascript:1"'),
            "link: it must be a web",
        ),
        (lambda e: (e / "entry.toml").write_text('name = "a\\u001b[2J"\nauthors = "b"'), "name: it holds a control"),
    ],
)
def test_a_damaged_entry_is_refused_by_name(command, entry, damage, message):
    damage(entry)
    assert message in refusal(command, entry)


def test_a_trained_run_relabelled_as_another_seed_is_refused(command, entry, edit, root):
    for seed in (0, 1):
        folder = entry.with_name("twice") / f"TreeMaze/seed-{seed}"
        shutil.copytree(root / "leaderboards/entries/metra/TreeMaze/seed-0", folder)
        policy = skillbench.load(folder)
        storage.save(policy, folder / "policy.safetensors", policy.training | {"seed": seed})
        digest = sha256(folder / "policy.safetensors")
        edit(
            folder, lambda r, seed=seed, digest=digest: r.update(seed=seed, evaluation_seed=seed, policy_sha256=digest)
        )
    assert "it has the same policy as TreeMaze/seed-0" in refusal(command, entry.with_name("twice"))


def test_an_adaptation_result_must_be_of_the_base_tasks_very_policy(command, entry, edit):
    policy = skillbench.load(entry / FRICTION)
    policy.arrays["action_limit"] = policy.arrays["action_limit"] / 2
    storage.save(policy, entry / FRICTION / "policy.safetensors", policy.training)
    edit(entry / FRICTION, lambda r: r.update(policy_sha256=sha256(entry / FRICTION / "policy.safetensors")))
    assert "its policy is not the very one of WalkerFeetContact/seed-0" in refusal(command, entry)


def test_seeds_differ_in_no_setting_but_may_be_of_two_releases(command, outsider, edit):
    entry = outsider("mine", {"TreeMaze": [-0.2, -0.3]})
    for seed, settings in enumerate([{"gamma": 0.9}, {"gamma": 0.9, "haste": 0}]):
        edit(entry / f"TreeMaze/seed-{seed}", lambda r, settings=settings: r["configuration"].update(settings=settings))
    assert command(f"verify {entry}")[0] == 0
    for settings in ({"gamma": 0.5}, {"gamma": 0.9, "haste": 5}):
        edit(entry / "TreeMaze/seed-1", lambda r, settings=settings: r["configuration"].update(settings=settings))
        assert "must differ in seed alone" in refusal(command, entry)


def test_all_problems_are_listed_at_once(command, entry, edit):
    edit(entry / WALKER, lambda r: r.update(quick=True, steps=10**8))
    truncate(entry / MAZE / "result.json")
    (entry / "entry.toml").write_text("")
    said = refusal(command, entry)
    assert all(part in said for part in ("--quick", "overruns", "not valid JSON", "name: field required"))


def test_files_saved_on_windows_are_accepted_and_keep_their_mark(command, entry):
    for path in [*entry.rglob("*.json"), entry / "entry.toml", Path("leaderboards/reruns/random.json")]:
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    (entry / "Thumbs.db").write_text("")
    assert command(f"verify {entry}")[0] == 0
    assert marks.is_rerun(checks.inspect(entry))


def inflate(name, change):
    return lambda fields: fields["measurements"].update({name: change(np.array(fields["measurements"][name])).tolist()})


def one_skill_executed(fields):
    fields["measurements"]["distance"][0], fields["measurements"]["return"][0] = 0, 1e6


@pytest.mark.parametrize(
    ("run", "how", "message"),
    [
        (WALKER, inflate("distance", lambda x: 0.97 * x), "distance is"),
        (WALKER, one_skill_executed, "mastery is 1600, but 0 when rerun"),
        (MAZE, inflate("goal_returns", lambda x: x + 0.03), "goal_return is"),
        (GRID, inflate("occupancies", lambda x: x + np.array([1e-3, -1e-3, 0, 0])), "when rerun"),
    ],
)
def test_edited_measurements_pass_until_they_are_rerun(command, entry, edit, run, how, message):
    keep_only(entry, run)
    edit(entry / run, how, rescore=True)
    assert command(f"verify {entry}")[0] == 0
    assert not marks.is_rerun(checks.inspect(entry))
    status, said, _ = command(f"verify {entry} --rerun --threads 1")
    assert (status, message in said) == (1, True)
    assert not marks.is_rerun(checks.inspect(entry))


def test_a_few_shot_rerun_scores_the_stored_skills_again(entry, edit):
    def problems():
        trial = Trial(skillbench.get_task("WalkerFriction"), 77, threads=1)
        return list(
            rerun.problems(Result.read(entry / FRICTION / "result.json"), skillbench.load(entry / FRICTION), trial)
        )

    assert problems() == []
    edit(entry / FRICTION, inflate("chosen_score", lambda x: x + 20), rescore=True)
    assert [problem.split()[0] for problem in problems()] == ["adaptation", "gain"]


@pytest.mark.parametrize("task", ["WalkerJump", "TreeMaze"])
def test_standard_errors_are_the_spread_over_seeds(task):
    def policy(observation, skill):
        return np.sin(1e4 * observation[:, [0, 1] * (1 if task == "TreeMaze" else 3)])

    name = "goal_return" if task == "TreeMaze" else "survival"
    results = [skillbench.evaluate(policy, task, seed, quick=task == "TreeMaze", threads=1) for seed in range(10)]
    spread = np.std([result.scores[name] for result in results], ddof=1)
    assert 0.4 < spread / np.mean([result.errors[name] for result in results]) < 1.6


def test_a_rerun_draws_a_new_seed_and_only_new_skips_what_is_on_record(command, entry, monkeypatch):
    seen = []
    monkeypatch.setattr(rerun, "problems", lambda result, policy, trial: seen.append((result.task, trial.seed)) or [])
    with (entry / MAZE / "result.json").open("a") as file:
        file.write("\n")
    assert not marks.is_rerun(checks.inspect(entry))
    assert command(f"verify {entry} --rerun --only-new")[0] == 0
    assert [task for task, _ in seen] == ["TreeMaze"]
    assert marks.is_rerun(checks.inspect(entry))
    assert command(f"verify {entry} --rerun")[0] == 0
    assert len({seed for _, seed in seen}) == 9
