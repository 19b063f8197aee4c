import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common.callbacks import BaseCallback

from skillbench.agents import ppo
from skillbench.agents.networks import Normaliser
from skillbench.agents.ppo import BatchedPPO, PPOSettings
from skillbench.agents.returns import lambda_returns
from skillbench.errors import SolverError
from skillbench.sb3 import make_vec_env
from skillbench.threads import torch_threads


def test_lambda_returns_worked_by_hand():
    rewards = torch.tensor([1.0, 2, 3])
    assert lambda_returns(rewards, 10 * rewards, torch.full((3,), 0.5), 0.5).tolist() == [6.375, 11.5, 18]


@given(st.integers(0, 1000), st.floats(0, 1))
def test_lambda_returns_are_the_weighted_mean_of_n_step_returns(seed, lambda_):
    rng = np.random.default_rng(seed)
    rewards, values = rng.normal(size=(2, 8))
    ends = rng.random(8) < 0.3
    discounts = 0.9 * ~(ends & (rng.random(8) < 0.5))
    expected = []
    for start in range(8):
        last = next((t for t in range(start, 8) if ends[t]), 7)
        n_step = [
            sum(0.9 ** (i - start) * rewards[i] for i in range(start, t + 1))
            + 0.9 ** (t - start) * discounts[t] * values[t]
            for t in range(start, last + 1)
        ]
        weights = [(1 - lambda_) * lambda_**n for n in range(last - start)] + [lambda_ ** (last - start)]
        expected.append(np.dot(weights, n_step))
    got = lambda_returns(*map(torch.tensor, (rewards, values, discounts)), lambda_, torch.tensor(ends))
    np.testing.assert_allclose(got, expected, atol=1e-9)


def test_a_time_out_bootstraps_from_its_own_last_state_and_a_fall_does_not(toy_task, monkeypatch):
    task = toy_task(episode_steps=1, outcome=lambda self: (np.ones(2), np.array([False, True])))
    model = BatchedPPO(make_vec_env(task, 2), PPOSettings(gamma=0.5, rollout_steps=3, width=4))
    # The final state is 1, and is worth 10. The next episode's first is 0, and is worth nothing.
    monkeypatch.setattr(model.policy, "values", lambda encoded: 10 * encoded.float())
    targets = []
    monkeypatch.setattr(model.policy, "rescale", targets.append)
    model.learn(6)
    assert targets[0][..., 0].tolist() == [[6, 1]] * 3


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("local_noise", [False, True])
def test_the_ratio_is_one_before_each_first_update(dtype, local_noise, monkeypatch):
    monkeypatch.setattr(ppo, "fast_dtype", lambda device: dtype)
    settings = PPOSettings(width=32, rollout_steps=8, learning_rate=0.01, local_noise=local_noise)
    model = BatchedPPO(make_vec_env("WalkerJump", 16), settings, seed=0)
    errors = []

    class Check(BaseCallback):
        def _on_step(self):
            return True

        def _on_rollout_end(self):
            policy, rollout = model.policy, model.rollout
            mean, log_std = policy.gaussian(policy.encode(rollout.observations))
            density = torch.distributions.Normal(mean, log_std.exp()).log_prob(rollout.actions).sum(-1)
            errors.append((density + 3 * np.log(2 * np.pi) - rollout.log_probabilities).abs().max().item())

    model.learn(4 * 128, Check())
    assert len(errors) == 4
    assert max(errors) < 5e-3


def test_fitting_actor_and_critic_side_by_side_changes_nothing():
    weights = []
    for threads in (1, 2):
        model = BatchedPPO(make_vec_env("WalkerJump", 8), PPOSettings(width=8, rollout_steps=8, batch_size=16), seed=0)
        with torch_threads(threads):
            weights.append(model.learn(192).policy.state_dict())
            assert torch.get_num_threads() == threads
    torch.testing.assert_close(*weights)


def test_rescaling_value_targets_moves_no_prediction():
    policy = BatchedPPO(make_vec_env("TreeMaze", 2), PPOSettings(width=8), seed=0).policy
    encoded = policy.encode(torch.randn(5, 2))
    before = policy.values(encoded)
    policy.rescale(300 + 40 * torch.randn(100, 1))
    torch.testing.assert_close(policy.values(encoded), before, atol=1e-3, rtol=0)
    assert policy.targets.mean.item() == pytest.approx(300, abs=15)


def test_the_normaliser_matches_numpy_on_all_the_data():
    data = np.random.default_rng(0).normal([5, -2], [3, 0.1], (6, 50, 2)) + np.arange(6)[:, None, None]
    normaliser = Normaliser(2)
    for batch in data:
        normaliser.update(torch.tensor(batch, dtype=torch.float32))
    np.testing.assert_allclose(normaliser.export(), [data.mean((0, 1)), data.std((0, 1))], rtol=1e-4)


def test_one_wild_sample_does_not_set_a_normalisers_scale():
    normaliser, batch = Normaliser(1), torch.linspace(-1.7, 1.7, 1000)[:, None]
    for _ in range(10):
        normaliser.update(batch)
    normaliser.update(torch.cat([batch, torch.tensor([[1e8]])]))
    assert normaliser.std.item() == pytest.approx(1, abs=0.05)


def test_it_serves_sb3s_predict_within_humanoids_bounds():
    env = make_vec_env("HumanoidJump", 4)
    model = BatchedPPO(env, PPOSettings(width=8, initial_log_std=2), seed=0).learn(8)
    actions, _ = model.predict(env.reset())
    assert model.num_timesteps == 8
    assert (actions.min(), actions.max()) == pytest.approx((-0.4, 0.4))


def test_a_loss_that_is_not_finite_stops_training(toy_task):
    task = toy_task(outcome=lambda self: (np.full(self.n, np.nan), self.action > 9))
    with pytest.raises(SolverError, match="not finite at step 8"):
        BatchedPPO(make_vec_env(task, 2), PPOSettings(width=4, rollout_steps=4)).learn(80)
