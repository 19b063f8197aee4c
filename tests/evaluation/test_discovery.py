import numpy as np
import pytest

import skillbench
from skillbench.evaluation import discovery, score

ENDS = np.array([-6, -2, 2, 6])


def scripted(ends):
    """Each skill follows the corridors' centre lines to the dead end at that x."""

    def policy(observation, skill):
        x, y = observation.T
        end = skill @ np.array(ends)
        fork = 4 * np.sign(end)
        on_fork, on_end = np.abs(x - fork) < 0.3, np.abs(x - end) < 0.3
        target_x = np.select([y > -1.7, y > -3.7], [0 * x, fork], end)
        target_y = np.select([(y < -3.7) & on_end, (y < -3.7) | ((y < -1.7) & on_fork)], [-6, -4], -2)
        return np.column_stack([target_x - x, target_y - y])

    return policy


def test_standing_still_scores_nothing():
    scores = skillbench.evaluate(lambda observation, _: 0 * observation, "TreeMaze").scores
    assert [scores[name] for name in ("goal_return", "worst_goal_return", "coverage", "leaves")] == [-1, -1, 1, 0]
    assert max(scores["mutual_information"], scores["msepin"]) < 0.02
    assert scores["wsep"] < 0.3


def test_scripted_skills_on_all_four_dead_ends():
    result = skillbench.evaluate(scripted(ENDS), "TreeMaze")
    assert (result.scores["leaves"], result.scores["coverage"], result.rankable) == (4, 31, True)
    # 12 cells at just under one a step: about (12 + 11 + ... + 1) / 12 / 50.
    assert -0.16 < result.scores["worst_goal_return"] <= result.scores["goal_return"] < -0.11
    assert result.scores["wsep"] == pytest.approx(50, abs=3)
    assert 1.1 < result.scores["mutual_information"] < np.log(4)
    np.testing.assert_equal(result.measurements["ends_at_goal"], np.eye(4))
    assert score("discovery", {k: v.tolist() for k, v in result.measurements.items()}, "TreeMaze") == result.scores


def test_doubling_up_raises_wsep_and_lowers_the_rank():
    four, two = (skillbench.evaluate(scripted(ends), "TreeMaze", quick=True).scores for ends in (ENDS, [-6, -6, 6, 6]))
    assert two["wsep"] > four["wsep"] + 5
    assert two["goal_return"] < four["goal_return"] - 0.08
    assert two["lsepin"] < four["lsepin"]
    assert two["leaves"] == 2


def test_goal_return_counts_the_closest_so_far():
    assert discovery.goal_return(np.array([[10, 8, 4, 6, 20], [2, 3, 3, 3, 3]])).tolist() == [-0.5, -1]


def test_more_skills_or_another_layout_score_but_do_not_rank():
    eight = skillbench.evaluate(scripted([*ENDS, *ENDS]), "TreeMaze", n_skills=8)
    assert (eight.measurements["wasserstein"].shape, eight.scores["leaves"], eight.rankable) == ((8, 8), 4, False)
    right = skillbench.evaluate(lambda o, _: o * 0 + [1, 0], "TreeMaze", quick=True, env_options={"layout": "..S.."})
    assert (right.scores["leaves"], right.scores["worst_goal_return"], right.rankable) == (1, -1, False)


def test_ant_is_also_scored_on_its_whole_observation():
    def posture(observation, skill):
        return np.where(skill, 1.0, -1.0)

    result = skillbench.evaluate(posture, "AntXY", quick=True)
    assert result.measurements["goal_returns"].shape == (8, 32)
    assert -1 < result.scores["goal_return"] < -0.9
    assert result.scores["observation_mutual_information"] > 1.5 > result.scores["mutual_information"]


def test_one_hot_skills_on_a_control_task_are_scored_on_its_features(toy_task):
    task = toy_task(episode_steps=10, d_eval=0.01, features=lambda self: self.action)
    result = skillbench.evaluate(lambda _, skill: skill[:, :1], task, n_skills=2, quick=True)
    assert (result.protocol, result.rankable) == ("discovery", False)
    assert result.scores["survival"] == pytest.approx((0.1 + 1) / 2)
    assert result.scores["wsep"] == 2
    assert result.scores["mutual_information"] == pytest.approx(np.log(2), abs=0.01)
