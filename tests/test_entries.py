"""The stored runs behind the manual's figures."""

from pathlib import Path

import pytest

import skillbench
from skillbench.evaluation import score
from skillbench.results import Result
from skillbench.sources import sha256

ENTRIES = Path(__file__).parent.parent / "leaderboards" / "entries"


@pytest.mark.parametrize("folder", sorted(ENTRIES.glob("*/*/seed-*")), ids=lambda path: "/".join(path.parts[-3:]))
def test_a_stored_run_is_whole_and_its_scores_recompute(folder):
    result = Result.read(folder / "result.json")
    assert (result.task, f"seed-{result.seed}", result.rankable) == (*folder.parts[-2:], True)
    assert score(result.protocol, result.measurements, result.task) == pytest.approx(result.scores)
    assert sha256(folder / "policy.safetensors") == result.policy_sha256
    assert skillbench.load(folder).training["steps"] == result.steps <= result.configuration["budget"]


def test_a_stored_policy_scores_as_it_did_on_a_new_seed():
    folder = ENTRIES / "metra" / "TreeMaze" / "seed-0"
    stored, rerun = Result.read(folder / "result.json"), skillbench.evaluate(skillbench.load(folder), "TreeMaze", 99)
    assert rerun.scores == pytest.approx(stored.scores, rel=0.03)
