import json
import random
import shutil
from pathlib import Path

import pytest

from skillbench.evaluation import score


@pytest.fixture(autouse=True)
def _seeded_reruns(monkeypatch):
    monkeypatch.setattr("secrets.randbelow", random.Random(0).randrange)


@pytest.fixture
def entry(command, root):
    """A copy of the stored entry, with its mark, under `leaderboards` in the working directory."""
    shutil.copytree(root / "tests/stored/format-1/leaderboards", "leaderboards")
    return Path("leaderboards/entries/random")


@pytest.fixture
def edit():
    """Changes a result's fields in place. With `rescore`, its scores then agree with its measurements again."""

    def change(folder, how, rescore=False):
        fields = json.loads((folder / "result.json").read_text())
        how(fields)
        if rescore:
            fields["scores"] = score(fields["protocol"], fields["measurements"], fields["task"])
        (folder / "result.json").write_text(json.dumps(fields).replace("Infinity", '"inf"'))

    return change


@pytest.fixture
def outsider(entry, edit):
    """Makes an entry of an outside agent, with the given score on each seed of each task, and marks it as rerun."""
    from skillbench.leaderboard import checks, marks

    def make(folder, scores, name=None, rerun=True, steps=1_000_000):
        target = entry.with_name(folder)
        for task, values in scores.items():
            for seed, value in enumerate(values):
                run = target / task / f"seed-{seed}"
                run.mkdir(parents=True)
                shutil.copy(entry / task / "seed-0/result.json", run)

                def fill(fields, seed=seed, value=value):
                    fields.update(agent=f"mine:seed{seed}", policy_sha256=None, seed=seed, evaluation_seed=seed)
                    fields.update(steps=steps, configuration={"budget": steps}, seconds=90.0, threads=2)
                    measured = fields["measurements"]
                    if "goal_returns" in measured:
                        measured["goal_returns"] = [[value] * 4] * 4
                    elif "return" in measured:
                        measured.update({"return": [value] * 625, "distance": [0] * 625})

                edit(run, fill, rescore=True)
        (target / "entry.toml").write_text(f'name = {json.dumps(name or folder)}\nauthors = ["A. Person"]\n')
        found = checks.inspect(target)
        assert found.problems == []
        if rerun:
            marks.write(found, {run: marks.Rerun(sha256=marks.run_hash(found, run), seed=1) for run in found.results})
        return target

    return make
