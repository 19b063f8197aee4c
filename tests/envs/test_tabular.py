import gymnasium as gym
import numpy as np
import pytest

import skillbench


def test_sampled_episodes_have_the_exact_occupancy():
    envs = gym.make_vec("SkillBench/PolytopeRandom-v0", 2000, states=5, mdp_seed=3)
    mdp, choice = envs.simulation.mdp, np.array([0, 2, 1, 1, 0])
    state, _ = envs.reset(seed=0)
    occupancy = np.zeros(5)
    for step in range(70):
        state, reward, terminated, _, info = envs.step(choice[state])
        occupancy += 0.1 * 0.9**step * info["features"].mean(axis=0)
        assert not reward.any()
        assert not terminated.any()
    np.testing.assert_allclose(occupancy, mdp.occupancy(np.eye(3)[choice]), atol=0.01)


def test_a_users_mdp_runs_as_given():
    ring = [[[0, 1, 0]], [[0, 0, 1]], [[1, 0, 0]]]
    env = gym.make("SkillBench/Polytope-v0", transitions=ring, initial=[0, 0, 1], gamma=0.5)
    assert [env.reset(seed=0)[0], *(env.step(0)[0] for _ in range(4))] == [2, 0, 1, 2, 0]


@pytest.mark.parametrize("action", [3, -1, 0.5])
def test_an_action_outside_the_space_raises(action):
    env = gym.make("SkillBench/PolytopeTriangle-v0")
    env.reset(seed=0)
    with pytest.raises(skillbench.InputError, match="integers from 0 to 2"):
        env.step(action)


def test_a_misspelt_keyword_gets_the_nearest():
    with pytest.raises(skillbench.InputError, match="did you mean states"):
        gym.make("SkillBench/PolytopeRandom-v0", state=5)
