import random
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import skillbench
from skillbench import hierarchy
from skillbench.evaluation import controller, score
from skillbench.evaluation.episodes import Trial
from skillbench.tasks import AdaptationTask


def obedient(observation, skill):
    return skill


@pytest.fixture
def adapting(toy_task):
    """An adaptation task on the counter. `pays(simulation)` is its reward, and each row draws its `luck` at a start."""

    def make(pays, steps=1, keyword="level", **fields):
        def __init__(self, n, threads, features, level=0):
            super(type(self), self).__init__(n, threads, features)
            self.level, self.luck = level, np.zeros(n)

        def restart(self, rows, generators):
            super(type(self), self).restart(rows, generators)
            self.luck[rows] = [rng.normal() for rng in generators]

        def observe(self):
            position = np.column_stack([7 + 2 * self.count * self.action, self.luck])
            return np.float32(self.count[:, None] / steps), {"features": position[:, :1], "position": position}

        methods = {"__init__": __init__, "restart": restart, "observe": observe}
        base = toy_task(steps, 5, outcome=lambda self: (pays(self), self.count < 0), **methods)
        return AdaptationTask(**vars(base), base="Toy", keyword=keyword, levels=(0.1, 0.5, 0.9), neutral=0.1, **fields)

    return make


def test_few_shot_scores_worked_by_hand(adapting):
    result = skillbench.evaluate(obedient, adapting(lambda self: 1 - np.abs(self.action - self.level), steps=10))
    measured = {name: value.ravel().tolist() for name, value in result.measurements.items()}
    assert measured["chosen_skill"] == measured["levels"] == [0.1, 0.5, 0.9]
    assert (measured["kept_skill"], measured["kept_score"]) == ([0.1], pytest.approx([10, 6, 2]))
    assert result.scores == pytest.approx({"adaptation": 10, "kept_skill": 6, "gain": 4, "survival": 1})
    assert (result.protocol, result.rankable) == ("few-shot", True)
    assert score("few-shot", measured, "WalkerFriction") == result.scores


def test_the_chosen_skill_is_scored_on_fresh_episodes(adapting):
    """Where all is luck, the best of five episodes scores 1.16 on average, and a fresh one 0."""
    task = adapting(lambda self: self.luck.copy())
    scores = [skillbench.evaluate(obedient, task, seed).scores for seed in range(12)]
    assert abs(np.mean([each["adaptation"] for each in scores])) < 0.3
    assert {each["gain"] for each in scores} == {0}


def test_on_hurdles_the_score_is_metres_gained(adapting):
    result = skillbench.evaluate(obedient, adapting(lambda self: -self.action, steps=10, by_distance=True))
    assert result.scores["adaptation"] == pytest.approx(2 * 10 * 0.9)


def test_one_level_can_be_asked_for_but_does_not_rank(adapting):
    result = skillbench.evaluate(
        obedient, adapting(lambda self: -np.abs(self.action - self.level)), env_options={"level": 0.7}
    )
    assert (result.measurements["levels"].tolist(), result.rankable) == ([0.7], False)
    assert result.scores["gain"] == pytest.approx(0.6)


def test_a_skill_is_held_for_ten_steps_of_the_real_task():
    def policy(observation, skill):
        return np.tile(skill, 4) / 10 * np.sign(observation[:, 5:13])

    skills, robot = hierarchy.make(policy, "AntObstacle"), gym.make("SkillBench/AntObstacle-v0")
    skills.reset(seed=3)
    observation, _ = robot.reset(seed=3)
    for skill in np.float32([[1, -2], [9, 0]]):
        total = 0
        for _ in range(10):
            observation, reward, _, _, info = robot.step(policy(observation[None], skill.clip(-5, 5)[None])[0])
            total += reward
        seen, earned, *_ = skills.step(skill)
        np.testing.assert_allclose(seen, np.append(observation, info["position"] / 10), atol=1e-6)
        assert earned == pytest.approx(total)


@pytest.mark.filterwarnings("ignore:.*(infinity|symmetric and normalized|not having a spec)")
def test_the_skill_environment_passes_both_checkers_with_a_noisy_policy(root):
    env = hierarchy.make(skillbench.load(root / "tests/stored/format-1/scopa-HumanoidJump"), "HumanoidHurdles", hold=3)
    check_env(env.unwrapped, skip_render_check=True)
    check_sb3_env(env)


def test_a_fall_ends_the_hold_and_the_next_episode_starts_the_policy_afresh(toy_task):
    class FallsOnItsThirdStepIfAsked:
        def act(self, inputs, memory):
            steps = np.where(inputs.starts, 1, 1 + (memory if memory is not None else 0))
            return inputs.skill * (steps == 3)[:, None], steps

    envs = hierarchy.make_vec(FallsOnItsThirdStepIfAsked(), toy_task(episode_steps=25), 2, autoreset_mode="SameStep")
    envs.reset(seed=0)
    _, rewards, terminated, truncated, _ = zip(*(envs.step([[1], [0]]) for _ in range(3)), strict=True)
    assert np.transpose(rewards).tolist() == [[3, 3, 3], [10, 10, 5]]
    assert (np.transpose(terminated)[0].all(), np.transpose(truncated)[1].tolist()) == (True, [False, False, True])


def test_the_protocols_budget_is_a_million_steps_and_25000_updates():
    assert controller.ENVS * (controller.RANDOM_STEPS + controller.LEARNING_STEPS) * hierarchy.HOLD == 1_000_000
    assert controller.LEARNING_STEPS * controller.UPDATES_PER_STEP == 25_000


def test_the_controller_beats_any_fixed_skill_where_the_best_one_changes(adapting):
    task = adapting(lambda self: 5 * np.where(self.count > 10, self.action, 1 - self.action), steps=20, keyword=None)
    generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002
    result = skillbench.evaluate(obedient, replace(task, levels=()), quick=True)
    assert result.scores["fixed_skill"] == pytest.approx(50)
    assert result.scores["adaptation"] > 70
    assert (result.protocol, result.scores["passed"]) == ("hierarchical", 1)
    assert generators == (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())  # noqa: NPY002


def test_the_controller_explores_by_holding_a_skill(adapting):
    def pays(self):
        self.luck = np.where(self.action > 0.7, np.where(self.count > 1, self.luck, 0) + 1, 0)
        held.append(self.luck.max())
        return 0 * self.luck

    held = []
    task = replace(adapting(pays, steps=300, keyword=None), levels=())
    controller.train_controller(obedient, Trial(task, quick=True))
    assert max(held[:120]) == 120  # the warm-up's twelve decisions. Drawn afresh, 1 in 60,000 seeds would pass
