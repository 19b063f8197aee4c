"""SMERL, Reverse SMERL and DCG-ME."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import skillbench
from skillbench import checkpoint, storage
from skillbench.agents import get_agent
from skillbench.agents.base import Job
from skillbench.agents.dcg_me import population
from skillbench.agents.dcg_me.replay import EpisodeBuffer
from skillbench.agents.dcg_me.td3 import Transitions, similarity
from skillbench.errors import InputError
from skillbench.policy import Runner
from skillbench.tasks import TASKS, get_task

SMERL = {"n_envs": 8, "width": 16, "rollout_steps": 4, "batch_size": 16, "warm_up": 32, "buffer_size": 1000}
DCG_ME = {"n_envs": 8, "width": 8, "critic_width": 16, "batch_size": 16, "warm_up": 32, "buffer_size": 2000}
DCG_ME |= {"cells": 16, "genetic": 4, "gradient": 2, "injected": 2, "policy_steps": 2, "updates": 0.25}
TINY = {"smerl": SMERL, "reverse-smerl": SMERL, "dcg-me": DCG_ME}
CONTROL = [task.name for task in TASKS.values() if task.family == "control" and task.ranked]


def make(name, task, steps, seed=0, **settings):
    task = get_task(task)
    kind = get_agent(name, task)
    return kind(Job(name, task, steps, seed), kind.configure(task, TINY[name] | settings))


def trained(*arguments, **settings):
    agent = make(*arguments, **settings)
    agent.learn()
    return agent


@pytest.fixture
def dial(toy_task):
    """The feature is the action, from 0 to 1. Any action earns about 1 a step, and the middle one most."""
    return toy_task(
        10,
        5,
        0.1,
        features=lambda self: (self.action + 1) / 2,
        observation=lambda self: 0 * self.count,
        outcome=lambda self: (1 - 0.05 * self.action**2, self.count < 0),
    )


@pytest.mark.parametrize(("name", "expected"), [("smerl", [2, 2 + 5, 2 + 5]), ("reverse-smerl", [2 + 5, 5, 5])])
def test_both_gates_worked_by_hand(name, expected):
    """R* is 1,000 and the margin 100, so the gate opens at a return of 900. The reward is 2, and alpha r~ is 5."""
    agent = make(name, "WalkerFeetContact", 8, best_return=1000, margin=0.1, diversity=10)
    latents = np.array([[-1, 0], [0, 0.5], [1, 0]])
    agent.training_env.latest[:3] = np.column_stack([[1000] * 3, [899, 900, 1200], np.zeros((3, 2)), latents])
    agent.information = lambda features, latent: torch.full((len(latent),), 0.5, requires_grad=True)
    observations = torch.zeros(3, agent.algorithm.observation_space.shape[0])
    observations[:, -2:] = torch.tensor(latents + 0.1)
    assert agent.relabel(observations, observations, torch.full((3,), 2.0)).tolist() == expected


def test_the_gate_is_shut_until_an_episode_has_ended():
    assert not make("smerl", "WalkerFeetContact", 8, best_return=-5).near_best(torch.zeros(3, 2)).any()


def test_the_diversity_reward_is_a_gaussian_log_ratio():
    agent, latent = make("smerl", "WalkerFeetContact", 8), torch.tensor([[0.5, -0.25]])
    prior, guess = (torch.distributions.Normal(mean, 1) for mean in (0, torch.tensor([0.4, 0.1])))
    agent.discriminator = lambda _: guess.mean
    expected = (guess.log_prob(latent) - prior.log_prob(latent)).sum(1)
    torch.testing.assert_close(agent.information(latent, latent), expected)
    agent.discriminator = lambda _: torch.zeros(1, 2)
    assert agent.information(latent, latent) == 0


def test_a_request_is_served_with_the_discriminators_mean(tmp_path):
    agent = trained("reverse-smerl", "AntVelocity", 320, objective_learning_rate=0.02, latents=3)
    storage.save(agent.policy(), tmp_path / "policy", {})
    skills = agent.job.task.skills.grid(quick=True)
    expected = agent.discriminator(torch.tensor(skills / 5).float()).detach().clamp(-1, 1)
    assert expected.std(0).min() > 0.01
    np.testing.assert_allclose(skillbench.load(tmp_path / "policy").latent(skills), expected, atol=3e-3)


def test_smerl_needs_the_best_return_of_a_task_that_it_does_not_know(dial):
    with pytest.raises(InputError, match="--set best_return"):
        make("smerl", dial, 8)


@pytest.mark.parametrize(
    ("name", "best", "diverse"), [("smerl", 10, True), ("smerl", 20, False), ("reverse-smerl", 20, True)]
)
def test_smerl_learns_skills_only_once_it_is_near_the_best(dial, name, best, diverse):
    small = {"n_envs": 32, "batch_size": 128, "rollout_steps": 8, "learning_rate": 0.005, "gamma": 0.5, "latents": 1}
    agent = trained(name, dial, 12_000, best_return=best, objective_learning_rate=0.01, objective_width=16, **small)
    distance = skillbench.evaluate(agent.policy(), dial).scores["distance"]
    assert distance < 0.06 if diverse else distance > 0.2  # the best constant is 0.24 away


def test_the_critics_similarity_scaling_worked_by_hand():
    observed, target = torch.tensor([[0.3, 0.4], [0.3, 0.4], [0.3, 0.4]]), torch.tensor([[0.3, 0.4], [0, 0], [0, 0]])
    torch.testing.assert_close(similarity(observed, target, 0.25), torch.tensor([1, math.exp(-2), math.exp(-2)]))
    networks = make("dcg-me", "WalkerFeetContact", 8, length_scale=0.25, gamma=0.5).algorithm.policy
    for critic, value in zip(networks.target_critics, (12, 10), strict=True):
        critic.layers[-1].weight.data[:], critic.layers[-1].bias.data[:] = 0, value
    states, rewards, fell = torch.zeros(3, 17), torch.full((3,), 4.0), torch.tensor([0, 0, 1.0])
    targets = networks.targets(Transitions(states, torch.zeros(3, 6), rewards, states, fell, observed, target))
    np.testing.assert_allclose(targets, [4 + 5, 0.541341 + 5, 0.541341], rtol=1e-5)


@given(seed=st.integers(0, 99), policies=st.integers(1, 5))
def test_a_population_acts_as_its_members_would_one_by_one(seed, policies):
    genomes, rng = population.Genomes([3, 4, 2]), np.random.default_rng(seed)
    weights, inputs = rng.normal(size=(policies, 26)), rng.normal(size=(policies, 2, 3))
    layers = genomes.layers(torch.tensor(weights))
    np.testing.assert_equal(population.flatten(layers).numpy(), weights)
    for genome, x, action in zip(weights, inputs, population.act(layers, torch.tensor(inputs)), strict=True):
        hidden = x @ genome[:12].reshape(3, 4) + genome[12:16]
        np.testing.assert_allclose(
            action, np.tanh(hidden / (1 + np.exp(-hidden)) @ genome[16:24].reshape(4, 2) + genome[24:])
        )


@pytest.mark.parametrize("task", ["WalkerFeetContact", "HumanoidJump", "AntVelocity"])
def test_the_saved_actor_and_its_offspring_act_alike(task):
    agent = trained("dcg-me", task, 640, learning_rate=0.003, updates=1)
    algorithm, skills = agent.algorithm, agent.job.task.skills.sample(np.random.default_rng(0), 8)
    observation, info = agent.training_env.unwrapped.simulation.observe()
    descriptors = torch.tensor((skills - algorithm.centre) / algorithm.half_range).float()
    layers = algorithm.evolution.genomes.layers(algorithm.policy.specialised(descriptors))
    offspring = population.act(layers, algorithm._states(algorithm._last_obs)[:, None])[:, 0].numpy()
    saved = Runner(agent.policy())(observation, skills, info["features"], np.ones(8, dtype=bool))
    np.testing.assert_allclose(saved, offspring * algorithm.action_space.high, atol=0.01)
    assert saved.std(axis=0).max() > 0.01


def test_each_transition_carries_its_own_episodes_descriptor(toy_task):
    """The feature counts the steps, so an episode of n steps has a mean of (n + 1) / 2, which is scaled to n."""
    task = toy_task(6, outcome=lambda self: (-self.action, self.count >= np.arange(8) + 3))
    algorithm = trained("dcg-me", task, 800, reward_offset=0.1).algorithm
    batch, scale = algorithm.replay_buffer.sample(2000, "cpu"), algorithm.policy.normaliser
    before, after = ((x * scale.std + scale.mean).round()[:, 0] for x in (batch.states, batch.next_states))
    assert set(batch.observed[:, 0].tolist()) == {3, 4, 5, 6}
    assert (after == before + 1).all()
    last = after == batch.observed[:, 0]
    assert (batch.terminated[last & (after < 6)] == 1).all()
    assert not batch.terminated[~last].any()
    assert 0.1 < batch.terminated[after == 6].mean() < 0.3  # one row falls at the limit, and four time out
    torch.testing.assert_close(batch.rewards, (0.1 - batch.actions[:, 0]).clamp_min(0))


def test_the_buffer_keeps_the_latest_transitions():
    buffer = EpisodeBuffer(5, 1, 1, 1)
    for steps in torch.arange(8.0).split([3, 4, 1]):
        buffer.add(Transitions(*[steps] * 7))
    assert set(buffer.sample(200, "cpu").rewards.tolist()) == {3, 4, 5, 6, 7}


def test_dcg_me_fills_its_archive_and_distils_it(dial):
    small = {"n_envs": 32, "genetic": 16, "gradient": 8, "injected": 8, "updates": 3, "batch_size": 64, "gamma": 0.0}
    small |= {"learning_rate": 0.005, "critic_width": 32, "iso_sigma": 0.2, "length_scale": 0.4, "buffer_size": 20_000}
    agent = trained("dcg-me", dial, 12_000, bfloat16=False, **small)
    assert agent.algorithm.evolution.archive.stats.coverage > 0.9
    assert skillbench.evaluate(agent.policy(), dial).scores["distance"] < 0.08  # the best constant is 0.24 away


@pytest.mark.parametrize("name", TINY)
def test_a_seed_gives_one_policy_and_the_budget_is_never_passed(name):
    first, again, other = (trained(name, "WalkerFeetContact", 507, seed) for seed in (0, 0, 1))
    assert first.steps == 504
    np.testing.assert_equal(first.policy().arrays, again.policy().arrays)
    assert (first.policy().arrays["weight_0"] != other.policy().arrays["weight_0"]).any()


@pytest.mark.parametrize(("name", "settings"), [("smerl", {}), ("reverse-smerl", {"learner": "sac"}), ("dcg-me", {})])
def test_a_resume_keeps_every_part_and_goes_on_learning(name, settings, tmp_path):
    agent, resumed = (make(name, "WalkerFeetContact", 960, **settings) for _ in range(2))
    path, kept = tmp_path / "checkpoint", []

    def monitor(figures):
        if figures["steps"] >= 480 and not kept:
            checkpoint.write(path, {}, agent.state())
            kept.append(agent.policy().arrays)

    agent.learn(monitor)
    resumed.restore(checkpoint.read(path)[1])
    checkpoint.write(tmp_path / "again", {}, resumed.state())
    if name == "dcg-me":
        assert len(kept[0]["archive_cells"]) > 2
    else:
        assert resumed.training_env.latest[:, 0].any()
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    np.testing.assert_equal(resumed.policy().arrays, kept[0])
    resumed.learn()
    assert resumed.steps == 960
    assert (resumed.policy().arrays["weight_0"] != kept[0]["weight_0"]).any()


@pytest.mark.parametrize("task", CONTROL)
@pytest.mark.parametrize("name", ["smerl", "dcg-me"])
def test_a_policy_answers_to_its_tasks_own_skills(name, task):
    agent, skills = trained(name, task, 320, learning_rate=0.01), get_task(task).skills.examples()
    observation, info = agent.training_env.unwrapped.simulation.observe()
    actions = Runner(agent.policy())(observation[[0] * 4], skills, info["features"][:4], np.ones(4, dtype=bool))
    assert len(np.unique(actions, axis=0)) == 4
    assert agent.policy().domain.skill_size == skills.shape[1]


def test_dcg_mes_report_shows_its_archive(command, tmp_path):
    settings = " ".join(f"--set {name}={value}" for name, value in DCG_ME.items())
    assert command(f"run dcg-me WalkerFeetContact --quick --steps 800 --threads 1 --out run {settings}")[0] == 0
    arrays, page = skillbench.load(tmp_path / "run").arrays, (tmp_path / "run/report.html").read_text()
    assert f"Coverage {len(arrays['archive_cells']) / 16:.1%} of 16 cells" in page
    assert f"QD score {arrays['archive_fitness'].sum():.4g}" in page
