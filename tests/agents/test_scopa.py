import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import skillbench
from skillbench import checkpoint, storage
from skillbench.agents import get_agent
from skillbench.agents.base import Job
from skillbench.agents.scopa import world_model
from skillbench.agents.scopa.layers import TwoHot
from skillbench.agents.scopa.objective import FIXED_LAMBDA, SCOPA, SEP_Z, UVFA, ObjectiveSettings, SkillObjective
from skillbench.agents.scopa.replay import SequenceBuffer
from skillbench.errors import SolverError
from skillbench.policy import Runner
from skillbench.tasks import get_task

WALKER = get_task("WalkerFeetContact")
TINY = {
    "deterministic": 16,
    "categoricals": 4,
    "classes": 4,
    "width": 32,
    "depth": 1,
    "bins": 16,
    "bin_limit": 4,
    "horizon": 4,
    "rollouts": 64,
    "sequences": 16,
    "sequence_length": 4,
    "n_envs": 4,
    "steps_per_update": 16,
    "warm_up": 64,
    "buffer_size": 2000,
    "bfloat16": False,
}


def make(name, task, steps, **settings):
    kind = get_agent(name, task)
    return kind(Job(name, task, steps), kind.configure(task, settings))


def objective(corner, gamma=0.5, **settings):
    return SkillObjective(corner, WALKER, gamma, ObjectiveSettings(**settings))


@pytest.fixture
def switch(toy_task):
    """One binary feature, set by the action's sign. There is no reward to trade against it."""
    return toy_task(
        200,
        5,
        0.1,
        features=lambda self: self.action > 0,
        outcome=lambda self: (np.zeros(self.n), self.count < 0),
        observation=lambda self: 0 * self.count,
    )


@pytest.mark.parametrize(
    ("suffix", "steps", "settings"),
    [
        ("-ppo", 40_000, {"n_envs": 32, "width": 16, "batch_size": 256, "learning_rate": 0.005, "gamma": 0.95}),
        (
            "",
            8000,
            TINY
            | {"gamma": 0.92, "actor_learning_rate": 3e-3, "critic_learning_rate": 5e-3, "model_learning_rate": 5e-3},
        ),
    ],
)
def test_only_successor_features_reach_skills_that_need_an_average(switch, suffix, steps, settings):
    """The paper's central claim. A per-step distance is least at the nearer of 0 and 1, whatever the skill."""
    distances = {}
    for name in ("scopa", "uvfa"):
        agent = make(name + suffix, switch, steps, sample_actions=True, **settings)
        agent.learn()
        if not suffix:  # the features follow from the actions, so a model that has learned foresees them
            assert agent.algorithm.forecast_error() < 0.5
        distances[name] = skillbench.evaluate(agent.policy(), switch).measurements["distance"][[1, 2, 3]]
    # For the skills 0.3, 0.5 and 0.7. Any one constant is 0.13 away on average, and the ends are 0.3 or more.
    assert distances["scopa"].mean() < 0.1, distances
    assert distances["scopa"].max() < 0.2, distances
    assert distances["uvfa"][[0, 2]].min() > 0.22, distances


def test_the_two_distances_worked_by_hand():
    skill, features = torch.tensor([0.5, 0.0]), torch.tensor([[1.0, 0.0], [0.0, 0.0]])
    for corner, expected in ((SCOPA, 0.5 / 3), (FIXED_LAMBDA, 0.5 / 3), (SEP_Z, 0.5), (UVFA, 0.5)):
        both = objective(corner)
        on, off = both.cumulants(features, skill, torch.zeros(2))
        forever_in_turn = (on + 0.5 * off) / (1 - 0.25)
        assert both.distance(forever_in_turn).item() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("corner", [SCOPA, SEP_Z])
def test_a_fall_on_target_is_far_from_the_skill(corner):
    both, skill = objective(corner), torch.tensor([1.0, 0.0])
    assert both.distance(both.cumulants(skill, skill, torch.ones(()))).item() == pytest.approx(0.5 * 2**0.5, abs=2e-3)


def test_the_multiplier_rises_where_the_constraint_is_missed_and_falls_where_it_is_met():
    learned, fixed = objective(SCOPA, multiplier_learning_rate=0.03), objective(UVFA)
    skills, distances = torch.tensor([[0.1, 0.1], [0.9, 0.9]]), torch.tensor([0.011, 0.009])  # delta is 0.01
    np.testing.assert_allclose(learned.multiplier(skills), 0.5, atol=0.01)
    for _ in range(60):
        learned.update_multiplier(skills, distances), fixed.update_multiplier(skills, distances)
    np.testing.assert_allclose(learned.multiplier(skills), [1, 0], atol=0.05)
    np.testing.assert_allclose(fixed.mix(skills, torch.tensor(10.0), torch.tensor(1.0)), 0.34 * 10 - 0.66, rtol=1e-6)


@given(st.integers(0, 10_000), st.floats(0.1, 0.99))
def test_equation_1_bounds_the_true_distance_on_tabular_mdps(seed, gamma):
    """And the per-step distance bounds that bound, which is appendix D.3."""
    rng = np.random.default_rng(seed)
    chain, features, skill = rng.dirichlet(np.full(5, 0.5), 5), rng.integers(2, size=(5, 2)), rng.random(2)
    stationary = np.linalg.lstsq(np.vstack([chain.T - np.eye(5), np.ones(5)]), np.eye(6)[5])[0]
    bounds = []
    for corner in (SCOPA, SEP_Z):
        both = objective(corner, gamma)
        cumulants = both.cumulants(torch.tensor(features), torch.tensor(skill), torch.zeros(5)).numpy()
        sums = np.linalg.solve(np.eye(5) - gamma * chain, chain @ cumulants)
        bounds.append(stationary @ both.distance(torch.tensor(sums)).numpy())
    assert np.linalg.norm(stationary @ features - skill) <= bounds[0] + 1e-3 <= bounds[1] + 1e-3 + 1e-9


@pytest.mark.parametrize("target", [-300.0, -0.2, 0.0, 7.0])
def test_a_two_hot_head_recovers_its_target(target):
    head, logits = TwoHot(32, 8.0), torch.zeros(32, requires_grad=True)
    (gradient,) = torch.autograd.grad(head.loss(logits, torch.tensor([target])), logits)
    two_hot = (1 / 32 - gradient).clamp_min(0)  # the gradient of a cross-entropy is the softmax less the target
    assert (two_hot > 1e-6).sum() == 2
    assert head.mean(two_hot.log()).item() == pytest.approx(target, rel=1e-3, abs=1e-4)


def test_stored_experience_is_aligned_in_time(toy_task):
    task = toy_task(episode_steps=5, outcome=lambda self: (10 * self.count, self.count == 4 + 9 * np.arange(self.n)))
    agent = make("scopa", task, 24, **TINY | {"n_envs": 2, "action_repeat": 2})
    agent.learn()
    sequence = agent.algorithm.replay_buffer._data[:5, 0]
    observation, reward, features, first, fell = sequence[:, [0, 3, 4, 5, 6]].T.tolist()
    assert observation == [0, 2, 4, 0, 2]
    assert (reward, features) == ([0, 15, 35, 0, 15], [0, 1.5, 3.5, 0, 1.5])
    assert (first, fell) == ([1, 0, 0, 1, 0], [0, 0, 1, 0, 0])
    assert not agent.algorithm.replay_buffer._data[:, 1, 6].any()  # a time-out is no fall


def test_sequences_never_cross_the_rings_seam():
    buffer = SequenceBuffer(7, 2, 1, 1, 1)
    for step in range(25):
        buffer.add(np.arange(1 + step % 2), *np.full((6, 2), step))
    seen = buffer.sample(200, 3, torch.device("cpu")).observation[..., 0]
    assert {tuple(column) for column in seen.T.tolist()} == {(t, t + 1, t + 2) for t in range(18, 23)} | {
        (t, t + 2, t + 4) for t in range(11, 20, 2)
    }


def test_nothing_before_an_episodes_start_changes_a_later_latent():
    agent = make("scopa", WALKER, 200, **TINY)
    agent.learn()
    experience = agent.algorithm.replay_buffer.sample(3, 8, torch.device("cpu"))
    experience.first[:] = 0
    experience.first[4] = 1
    latents = []
    for _ in range(2):
        torch.manual_seed(0)
        latents.append(agent.algorithm.policy.model.filter(experience)[0])
        experience.observation[:4] += 1
        experience.action[:5] *= -1
    assert torch.equal(latents[0][4:], latents[1][4:])
    assert not torch.equal(latents[0][3], latents[1][3])


def test_the_exploration_skill_changes_every_100_steps_and_the_budget_holds():
    agent, skills = make("scopa", WALKER, 4 * 251 + 3, **TINY | {"warm_up": 9999}), {}
    agent.learn(
        lambda figures: (
            figures["steps"] and skills.setdefault(agent.algorithm.exploration_skill[0, 0].item(), figures["steps"])
        )
    )
    assert list(skills.values()) == [4 * 4, 4 * 104, 4 * 204]
    assert agent.steps == 4 * 251


@pytest.mark.parametrize(
    ("name", "settings"), [("sep-z", TINY), ("scopa-ppo", {"n_envs": 4, "width": 8, "rollout_steps": 8})]
)
def test_after_a_resume_every_part_goes_on_learning(name, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(world_model, "FREE_NATS", 0.0)  # or the prior would have nothing to learn so soon

    def weights(agent):
        modules = torch.nn.ModuleList([agent.algorithm.policy, getattr(agent, "objective", torch.nn.Module())])
        return {name: weight.detach().clone() for name, weight in modules.named_parameters()}

    agent, kept = make(name, WALKER, 192, **settings), {}

    def monitor(figures):
        if figures["steps"] == 128:
            checkpoint.write(tmp_path / "checkpoint", {}, agent.state())
            kept.update(weights(agent))

    agent.learn(monitor)
    resumed = make(name, WALKER, 192, **settings)
    resumed.restore(checkpoint.read(tmp_path / "checkpoint")[1])
    torch.testing.assert_close(weights(resumed), kept, rtol=0, atol=0)
    resumed.learn()
    assert resumed.steps == 192
    assert [name for name, weight in weights(resumed).items() if torch.equal(weight, kept[name])] == []


def test_a_saved_policy_holds_no_critic_and_forgets_at_an_episodes_start(tmp_path):
    agent = make("scopa", WALKER, 200, **TINY)
    agent.learn()
    storage.save(agent.policy(), tmp_path / "policy.safetensors", {})
    generator = torch.get_rng_state()
    policy = skillbench.load(tmp_path)
    assert torch.equal(generator, torch.get_rng_state())
    assert {name.split(".")[0] for name in policy.arrays} == {
        "dynamics",
        "actor",
        "centre",
        "half_range",
        "action_limit",
    }

    def actions(policy, past):
        runner, skill = Runner(policy, seed=0), np.full((1, 2), 0.5)
        steps = [(past, True), *[(past, False)] * 3, (1.0, True), *[(1.0, False)] * 4]
        return [runner(np.full((1, 17), value), skill, skill, np.array([start]))[0] for value, start in steps]

    first, second = actions(policy, 0.0), actions(agent.policy(), 3.0)
    np.testing.assert_equal(first[4:], second[4:])
    assert len(np.unique(first, axis=0)) == 3  # Walker's actions are held for four steps


def test_a_loss_that_is_not_finite_stops_before_any_weight_moves():
    agent = make("scopa", WALKER, 100, **TINY)
    agent.learn()
    agent.algorithm.replay_buffer._data[..., 0] = np.nan
    with pytest.raises(SolverError, match="the model's loss or its gradient is not finite at step 100"):
        agent.algorithm.train()
    assert all(weight.isfinite().all() for weight in agent.algorithm.policy.parameters())


def test_the_paper_preset_has_the_papers_sizes_and_completes_an_update():
    agent = make(
        "scopa", WALKER, 96, preset="paper", warm_up=96, rollouts=4, sequences=2, sequence_length=4, buffer_size=999
    )
    defaults = type(agent).configure(WALKER, {"preset": "paper"})
    assert (defaults.rollouts, defaults.sequences, defaults.sequence_length, defaults.gamma) == (1024, 16, 64, 0.997)
    networks = agent.algorithm.policy
    assert (networks.critic[0].in_features, networks.critic[-1].out_features) == (512 + 32 * 32 + 2, 4 * 255)
    agent.learn()
    assert networks.critic[-1].weight.any()  # it starts at zero
