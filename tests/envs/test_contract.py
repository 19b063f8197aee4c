"""What holds for every id."""

import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import skillbench
from skillbench.tasks import TASKS

every_id = pytest.mark.parametrize("env_id", [task.env_id for task in TASKS.values()])


@every_id
@pytest.mark.filterwarnings("error", "ignore:.*(infinity|symmetric and normalized)")
def test_both_checkers_pass(env_id):
    check_env(gym.make(env_id).unwrapped, skip_render_check=True)
    check_sb3_env(gym.make(env_id))


@every_id
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_native_vector_env_equals_a_loop_of_single_ones(env_id, mode):
    native = gym.make_vec(env_id, 3, max_episode_steps=24, autoreset_mode=mode, threads=2)
    loop = gym.vector.SyncVectorEnv([lambda: gym.make(env_id, max_episode_steps=24)] * 3, autoreset_mode=mode)
    assert not isinstance(native, gym.vector.SyncVectorEnv)
    assert native.observation_space == loop.observation_space
    assert native.action_space == loop.action_space
    np.testing.assert_equal(native.reset(seed=7), loop.reset(seed=7))
    native.action_space.seed(0)
    endings = 0
    for _ in range(55):
        action = native.action_space.sample()
        (*ours, our_info), (*theirs, their_info) = native.step(action), loop.step(action)
        np.testing.assert_equal(ours, theirs)
        assert our_info.keys() == their_info.keys()
        np.testing.assert_equal(our_info["features"], their_info["features"])
        for row in np.flatnonzero(their_info.get("_final_obs", [])):
            np.testing.assert_equal(our_info["final_obs"][row], their_info["final_obs"][row])
            np.testing.assert_equal(our_info["final_info"]["features"][row], their_info["final_info"]["features"][row])
        endings += ours[2] | ours[3]
    assert min(endings) >= 2


@every_id
def test_a_seed_gives_the_same_bits_whatever_ran_before(env_id):
    env = gym.make(env_id)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(10)]

    def episode(seed):
        return [env.reset(seed=seed), *map(env.step, actions)]

    first = episode(0)
    kept = pickle.loads(pickle.dumps(first))
    episode(1)
    np.testing.assert_equal(episode(0), first)
    np.testing.assert_equal(first, kept)  # and what was returned has not changed since


@every_id
def test_bad_actions_raise_and_leave_the_state_alone(env_id):
    env, twin, envs = gym.make(env_id), gym.make(env_id), gym.make_vec(env_id, 2)
    for one in (env, twin, envs):
        one.reset(seed=0)
    good = env.action_space.sample()
    for bad in (good * np.nan, good + np.inf, np.append(good, 0), [good], "up", None):
        with pytest.raises(skillbench.InputError, match="actions"):
            env.step(bad)
    for bad in (good, [good, good * np.nan], [good, [good]]):
        with pytest.raises(skillbench.InputError, match="actions"):
            envs.step(bad)
    np.testing.assert_equal(env.step(good), twin.step(good))


@pytest.mark.parametrize("task", [task for task in TASKS.values() if task.ranked], ids=lambda task: task.name)
def test_the_recorded_trajectory_replays(task, root):
    """If this fails, the id's behaviour has changed, and it needs a new version."""
    recorded = np.load(root / "envs" / "trajectories" / f"{task.name}-v{task.version}.npz")
    env = gym.make(task.env_id)
    observation, info = env.reset(seed=0)
    steps = [(observation, 0.0, False, False, info), *map(env.step, recorded["actions"])]
    observations, rewards, terminated, _, infos = zip(*steps, strict=True)
    np.testing.assert_allclose(observations, recorded["observations"], rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(rewards, recorded["rewards"], atol=1e-4)
    np.testing.assert_allclose([info["features"] for info in infos], recorded["features"], atol=1e-4)
    np.testing.assert_equal(terminated, recorded["terminated"])
    assert task.env_id in (root / "envs" / f"{task.name}.md").read_text(encoding="utf-8")


def test_a_pickled_copy_keeps_its_settings():
    for make in (gym.make, gym.make_vec):
        env = make("SkillBench/WalkerFeetContact-v0", integrator="rk4")
        copy, action = pickle.loads(pickle.dumps(env)), env.action_space.sample()
        np.testing.assert_equal([copy.reset(seed=3), copy.step(action)], [env.reset(seed=3), env.step(action)])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"integrater": "rk4"}, "did you mean integrator"), ({"integrator": "euler"}, "implicitfast, rk4")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(skillbench.InputError, match=message):
        gym.make("SkillBench/AntVelocity-v0", **options)


@pytest.mark.parametrize("name", ["antvelocity", "SkillBench/AntVelocity-v0", "skillbench:SkillBench/ANTVELOCITY-v0"])
def test_a_task_goes_by_name_or_id_in_any_case(name):
    assert skillbench.get_task(name).name == "AntVelocity"


def test_an_unknown_task_gets_the_nearest():
    with pytest.raises(skillbench.InputError, match="did you mean WalkerFeetContact"):
        skillbench.get_task("WalkerFootContact")


def test_environments_load_nothing_heavy():
    code = """
import sys, gymnasium as gym
gym.make("skillbench:SkillBench/TreeMaze-v0")
print("mujoco" in sys.modules)
gym.make("SkillBench/AntXY-v0"), gym.make("SkillBench/PolytopeGrid-v0")
print(sorted({"torch", "stable_baselines3", "ot", "matplotlib"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "[]"]
