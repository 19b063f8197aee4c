"""Autoreset, the SB3 adapter and skill conditioning, on an environment whose observation counts its steps."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import skillbench
from skillbench.sb3 import make_vec_env
from skillbench.wrappers import SkillConditioning, VectorSkillConditioning

GO, FALL = np.zeros((2, 1)), np.array([[1.0], [0.0]])


def counter(task, **options):
    envs = gym.make_vec(task.env_id, 2, max_episode_steps=3, **options)
    envs.reset(seed=0)
    return envs


def test_next_step_autoreset_is_the_default(counting):
    envs = counter(counting)
    steps = [envs.step(GO) for _ in range(5)]
    assert [step[0][0, 0] for step in steps] == [1, 2, 3, 0, 1]
    assert [step[1][0] for step in steps] == [1, 1, 1, 0, 1]
    assert [step[3][0] for step in steps] == [False, False, True, False, False]


def test_same_step_autoreset_keeps_the_final_observation(counting):
    envs = counter(counting, autoreset_mode="SameStep")
    steps = [envs.step(GO) for _ in range(5)]
    assert [step[0][0, 0] for step in steps] == [1, 2, 0, 1, 2]
    assert [step[4]["final_obs"][0, 0] for step in steps if "final_obs" in step[4]] == [3]


def test_with_autoreset_disabled_rows_are_reset_by_mask(counting):
    envs = counter(counting, autoreset_mode=AutoresetMode.DISABLED)
    terminated = envs.step(FALL)[2]
    with pytest.raises(gym.error.ResetNeeded, match=r"\[0\]"):
        envs.step(GO)
    assert envs.reset(options={"reset_mask": terminated})[0].ravel().tolist() == [0, 1]
    assert envs.step(GO)[0].ravel().tolist() == [1, 2]


def test_the_native_env_truncates_at_the_tasks_limit():
    envs = gym.make_vec("SkillBench/TreeMaze-v0", 2)
    envs.reset(seed=0)
    assert [envs.step(np.zeros((2, 2)))[3].all() for _ in range(50)] == [False] * 49 + [True]


def test_sb3_gets_terminal_observations_and_episodes(counting):
    env = make_vec_env(counting, 2, max_episode_steps=2)
    env.reset()
    observation, _, done, (fell, going) = env.step(FALL)
    assert (observation.ravel().tolist(), done.tolist()) == ([0, 1], [True, False])
    assert (fell["terminal_observation"], fell["TimeLimit.truncated"], fell["episode"]["l"]) == ([1], False, 1)
    assert "terminal_observation" not in going
    timed_out = env.step(GO)[3][1]
    assert (timed_out["terminal_observation"], timed_out["TimeLimit.truncated"]) == ([2], True)
    assert timed_out["episode"] == {"r": 2, "l": 2}


def test_neighbouring_sb3_seeds_share_no_start():
    first, again, second = (make_vec_env("TreeMaze", 16, seed).reset() for seed in (0, 0, 1))
    np.testing.assert_equal(first, again)
    assert len(np.unique(np.concatenate([first, second]), axis=0)) == 32


@pytest.mark.filterwarnings("error")
def test_stock_sb3_learns_on_the_adapter():
    def toward_the_skills_corridor(_, features, skill):
        return -features[:, 1]

    env = make_vec_env("TreeMaze", 32, wrapper=lambda e: VectorSkillConditioning(e, toward_the_skills_corridor))
    model = PPO("MlpPolicy", VecNormalize(env, norm_obs=False), n_steps=50, batch_size=400, seed=0, device="cpu")
    model.learn(8000)
    assert evaluate_policy(model, env, 32)[0] > 80  # the first junction pays 2 a step


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_an_episodes_last_step_keeps_its_own_skill(counting, mode):
    envs = VectorSkillConditioning(counter(counting, autoreset_mode=mode), lambda _, features, z: (features + z)[:, 0])
    observation, info = envs.reset(seed=0)
    skill = info["skill"]
    np.testing.assert_equal(observation[:, 1:], skill)
    for count in (1, 2, 3):
        observation, reward, _, _, info = envs.step(GO)
        np.testing.assert_allclose(reward, count + skill[:, 0])
        np.testing.assert_equal(info.get("final_obs", observation), np.column_stack([[count] * 2, skill]))
        assert info["task_reward"].tolist() == [1, 1]
    if mode is AutoresetMode.NEXT_STEP:
        observation, reward, _, _, info = envs.step(GO)
        assert reward.tolist() == [0, 0]
    assert observation[:, 0].tolist() == [0, 0]
    assert (info["skill"] != skill).all()
    np.testing.assert_equal(observation[:, 1:], info["skill"])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_retry_keeps_the_skill_after_a_fall_but_not_after_a_time_out(counting, mode):
    envs = VectorSkillConditioning(counter(counting, autoreset_mode=mode), retry=1)
    first = envs.reset(seed=0)[1]["skill"]
    later = [envs.step(FALL)[4]["skill"] for _ in range(4)][-1]
    assert (later == first).ravel().tolist() == [True, False]


def test_the_single_wrapper_takes_a_chosen_skill():
    env = SkillConditioning(gym.make("SkillBench/WalkerFeetContact-v0"), lambda reward, features, z: z[:, 1])
    observation, _ = env.reset(seed=0, options={"skill": [0.25, 0.5]})
    assert observation[17:].tolist() == [0.25, 0.5]
    observation, reward, *_ = env.step(np.zeros(6))
    assert observation in env.observation_space
    assert reward == 0.5
    with pytest.raises(skillbench.InputError, match="not between"):
        env.reset(options={"skill": [2, 0]})
    np.testing.assert_equal(env.reset(seed=1), env.reset(seed=1))


def test_sb3_passes_a_chosen_skill_to_the_wrapper():
    env = make_vec_env("TreeMaze", 2, wrapper=VectorSkillConditioning)
    env.set_options([{"skill": 3}, {"skill": 0}])
    assert env.reset()[:, 2:].tolist() == [[0, 0, 0, 1], [1, 0, 0, 0]]
