import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skillbench
from skillbench.evaluation import control, episodes, score
from skillbench.tasks import TASKS, get_task


def still(actions):
    return lambda observation, skill: np.zeros((len(observation), actions))


def measurements(distance, returns, length):
    return {"distance": distance, "return": returns, "length": length, "window_distance": distance}


class Noisy:
    def act(self, inputs, memory):
        return inputs.rng.uniform(-1, 1, (len(inputs.observation), 6)), memory


@pytest.mark.parametrize(
    ("task", "count", "first", "d_eval", "delta"),
    [
        ("AntFeetContact", 625, [0.1] * 4, 0.5, 0.1),
        ("WalkerFeetContact", 625, [0.02] * 2, 0.05, 0.01),
        ("HumanoidFeetContact", 625, [0.02] * 2, 0.05, 0.01),
        ("HumanoidJump", 50, [0.0025], 0.0125, 0.0025),
        ("AntVelocity", 625, [-4.8] * 2, 0.5, 0.1),
        ("HumanoidAngle", 50, [-np.cos(np.pi / 50), -np.sin(np.pi / 50)], 0.3, 0.06),
    ],
)
def test_grids_and_thresholds_are_the_papers(task, count, first, d_eval, delta):
    task = TASKS[task]
    grid = task.skills.grid()
    assert (len(np.unique(grid, axis=0)), task.d_eval, task.delta) == (count, d_eval, delta)
    np.testing.assert_allclose(grid[0], first)
    np.testing.assert_allclose(grid.mean(axis=0), (task.skills.low + task.skills.high) / 2, atol=1e-12)


def test_scores_worked_by_hand():
    scores = score(
        "control",
        measurements([0.005, 0.035, 0.05, 0.2], [1000, 500, 900, 100], [1000, 600, 1000, 200]),
        "WalkerFeetContact",
    )
    assert scores == pytest.approx(
        {
            "mastery": (5 * 1000 + 2 * 500) / 20,
            "performance": 375,
            "distance": 0.0725,
            "survival": 0.7,
            "coverage": 0.5,
            "sustained_coverage": 0.25,
            "window_distance": 0.0725,
        }
    )


def test_walking_backward_lowers_performance_but_raises_mastery():
    refuses = score("control", measurements([4.0], [1000], [1000]), "AntVelocity")
    obeys = score("control", measurements([0.05], [-3000], [1000]), "AntVelocity")
    assert (refuses["performance"], obeys["performance"]) == (0, -3000)
    assert (refuses["mastery"], obeys["mastery"]) == (0, 3000)


@given(st.floats(0, 1), st.floats(0, 1), st.floats(-1e4, 1e4), st.sampled_from(["AntVelocity", "AntFeetContact"]))
def test_executing_a_skill_never_lowers_mastery(distance, share, total, task):
    far, near = (score("control", measurements([d], [total], [500]), task) for d in (distance, distance * share))
    assert near["mastery"] >= far["mastery"]


def test_one_fixed_gait_covers_over_a_third_of_ants_grid():
    grid = get_task("AntFeetContact").skills.grid()
    distance = np.linalg.norm(grid - 0.5, axis=1)
    scores = score("control", measurements(distance, np.full(625, 1000), np.full(625, 1000)), "AntFeetContact")
    assert scores["coverage"] == 233 / 625  # the points of {-2..2}^4 with squared length 6 or less
    assert scores["mastery"] < 0.3 * scores["performance"]


def test_falling_on_target_wins_on_distance_alone(toy_task):
    task = toy_task(cells=1, features=lambda self: np.full(self.n, 0.5))
    scores = skillbench.evaluate(lambda observation, _: 1.0 * (observation >= 9), task).scores
    assert (scores["distance"], scores["coverage"]) == (0, 1)
    assert (scores["survival"], scores["sustained_coverage"], scores["mastery"]) == (0.01, 0, 10)


def test_repairing_the_average_late_shows_in_window_distance(toy_task):
    task = toy_task(cells=1, features=lambda self: 1.0 * (self.count > 500))
    scores = skillbench.evaluate(still(1), task).scores
    assert (scores["distance"], scores["window_distance"]) == (0, 0.5)


@pytest.mark.parametrize("rows", [3, 640])
def test_short_episodes_are_not_favoured(toy_task, monkeypatch, rows):
    monkeypatch.setattr(episodes, "MAX_ROWS", rows)
    task = toy_task(features=lambda self: 1.0 * (self.count > 0))
    result = skillbench.evaluate(lambda observation, skill: 1.0 * ((skill < 0.5) | (observation >= 9)), task)
    assert result.measurements["length"].tolist() == [1, 10]
    assert result.scores["survival"] == 5.5 / 1000
    assert result.measurements["observed"].tolist() == [[1], [1]]  # the start's features do not count


def test_distance_is_the_mean_of_each_episodes(toy_task):
    task = toy_task(episode_steps=5, cells=1, features=lambda self: np.arange(self.n) % 2)
    result = skillbench.evaluate(still(1), task)
    assert (result.measurements["observed"].tolist(), result.scores["distance"]) == ([[0.5]], 0.5)


def test_an_ended_episode_costs_no_more_physics(toy_task):
    stepped = []

    def outcome(self):
        stepped.append(self.count.sum())
        return np.ones(self.n), self.action > 0.5

    skillbench.evaluate(lambda _, skill: 1.0 * (skill < 0.5), toy_task(episode_steps=20, outcome=outcome))
    assert stepped[-1] == 10 * 1 + 10 * 20


@pytest.mark.parametrize(("at", "length", "observed"), [(4, 3, 2), (1, 0, 0)])
def test_a_diverged_episode_is_a_fall_at_its_last_valid_step(toy_task, at, length, observed):
    def outcome(self):
        self.diverged = self.count == at
        return np.where(self.diverged, 1e9, 1.0), self.diverged.copy()

    result = skillbench.evaluate(still(1), toy_task(cells=1, outcome=outcome))
    assert result.diverged == 10
    assert [result.measurements[name].item() for name in ("length", "return", "observed")] == [length, length, observed]


def test_a_policy_with_memory_gets_features_starts_and_its_memory_back(toy_task, monkeypatch):
    monkeypatch.setattr(episodes, "MAX_ROWS", 3)

    class FallsOnceItsFeaturesSumToSix:
        def act(self, inputs, memory):
            total = np.where(inputs.starts[:, None], 0, memory if memory is not None else 0) + inputs.features
            inputs.features[:], inputs.skill[:] = -1, -1  # its own copies
            return 1.0 * (total >= 6), total

    result = skillbench.evaluate(FallsOnceItsFeaturesSumToSix(), toy_task())
    assert result.measurements["length"].tolist() == [4, 4]
    assert result.measurements["distance"].tolist() == [2.25, 1.75]
    assert result.reads_features


def test_a_policy_that_says_it_reads_no_features_gets_none(counting):
    class Honest:
        reads_features = False

        def act(self, inputs, memory):
            assert inputs.features is None
            return np.ones_like(inputs.skill), None

    assert not skillbench.evaluate(Honest(), counting).reads_features


def test_a_seed_gives_one_result_at_any_thread_count():
    one, three, other = (
        skillbench.evaluate(Noisy(), "WalkerFeetContact", seed, quick=True, threads=threads)
        for seed, threads in ((0, 1), (0, 3), (1, 1))
    )
    np.testing.assert_equal(one.measurements, three.measurements)
    assert one.scores == three.scores != other.scores
    assert (one.quick, one.rankable) == (True, False)


def test_a_full_evaluation_runs_ten_episodes_from_starts_that_training_never_sees():
    starts = []

    def policy(observation, skill):
        starts.extend([] if starts else observation)
        return np.full((len(observation), 17), 0.4)

    result = skillbench.evaluate(policy, "HumanoidJump")
    assert result.rankable
    assert len(np.unique(starts, axis=0)) == 50 * control.EPISODES == 500
    training = skillbench.sb3.make_vec_env("HumanoidJump", 64).reset()
    assert len(np.unique([*starts, *training], axis=0)) == 564


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (still(8), r"do not fit WalkerFeetContact: expected actions of shape \(50, 6\), not \(50, 8\)"),
        (lambda observation, skill: observation[:, :6] * np.nan, "must be finite"),
        (lambda observation, skill: None, "expected actions"),
        ("runs/example", "a policy is a function"),
        (Noisy, "a policy is a function"),
    ],
)
def test_a_bad_policy_is_named(policy, message):
    with pytest.raises(skillbench.InputError, match=message):
        skillbench.evaluate(policy, "WalkerFeetContact", quick=True)
