"""What holds for every agent and learner."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import skillbench
from skillbench import checkpoint
from skillbench.agents import AGENTS, get_agent
from skillbench.agents.base import Job
from skillbench.agents.discovery import Batch
from skillbench.agents.symmetry import SYMMETRIES
from skillbench.agents.training_env import Step
from skillbench.evaluation.episodes import Episodes, Trial
from skillbench.policy import Runner
from skillbench.tasks import TASKS, get_task

LEARNERS = ["ppo", "sac", "tqc", "crossq"]
DISCOVERY = [name for name, row in AGENTS.items() if "discovery" in row.classes and name != "random"]
TINY = {
    "n_envs": 8,
    "width": 16,
    "rollout_steps": 4,
    "batch_size": 16,
    "warm_up": 32,
    "buffer_size": 1000,
    "updates": 1,
}
PLAIN = {"effort": 0, "steadiness": 0, "alignment": 0, "haste": 0}


def make(name, task, steps, seed=0, **settings):
    task = get_task(task)
    kind = get_agent(name, task)
    return kind(Job(name, task, steps, seed), kind.configure(task, settings))


def trained(*arguments, **settings):
    agent = make(*arguments, **settings)
    agent.learn()
    return agent


def weights(agent):
    modules = [agent.algorithm.policy.actor, agent.algorithm.policy.critic, getattr(agent, "nets", torch.nn.Module())]
    extra = [agent.algorithm.log_ent_coef] if agent.settings.learner != "ppo" else [agent.algorithm.policy.log_std]
    return [weight.detach().clone() for weight in [*extra, *(p for module in modules for p in module.parameters())]]


def test_every_agent_has_valid_defaults_on_every_task_it_fits_and_a_card(root):
    cards = "".join(path.read_text(encoding="utf-8") for path in (root / "agents").glob("*.md"))
    for name, row in AGENTS.items():
        assert f"`{name}`" in cards
        for task in TASKS.values():
            if task.family in row.classes:
                kind = get_agent(name, task)
                assert isinstance(kind.configure(task), kind.Settings)
                assert set(kind.tuned) <= {
                    *TASKS,
                    "Ant",
                    "Walker",
                    "Humanoid",
                    "control",
                    "discovery",
                    "off-policy",
                    "paper",
                }


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_seed_gives_one_policy_and_the_budget_is_never_passed(learner):
    first, again, other = (trained("wsep", "TreeMaze", 107, seed, learner=learner, **TINY) for seed in (0, 0, 1))
    assert first.steps == 104
    np.testing.assert_equal(first.policy().arrays, again.policy().arrays)
    assert (first.policy().arrays["weight_0"] != other.policy().arrays["weight_0"]).any()


@pytest.mark.parametrize("learner", LEARNERS)
def test_after_a_resume_every_part_goes_on_learning(learner, tmp_path):
    agent, path, kept = make("metra", "TreeMaze", 160, learner=learner, **TINY), tmp_path / "checkpoint", []

    def monitor(figures):
        if figures["steps"] == 96:
            checkpoint.write(path, {}, agent.state())
            kept.extend([weights(agent), agent.policy().arrays])

    agent.learn(monitor)
    resumed = make("metra", "TreeMaze", 160, learner=learner, **TINY)
    resumed.restore(checkpoint.read(path)[1])
    assert resumed.steps == 96
    torch.testing.assert_close(weights(resumed), kept[0], rtol=0, atol=0)
    np.testing.assert_equal(resumed.policy().arrays, kept[1])
    resumed.learn()
    assert resumed.steps == 160
    # METRA sees only differences of its representation, so that network's last bias has no gradient.
    assert sum(torch.equal(now, then) for now, then in zip(weights(resumed), kept[0], strict=True)) <= 1
    if learner != "ppo":
        assert resumed.algorithm.replay_buffer.size() == 20
        assert resumed.algorithm._n_updates == 8  # one for each step of the vector, with no second warm-up


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("task", ["HumanoidAngle", "WalkerFeetContact", "AntVelocity"])
def test_the_saved_policy_acts_as_the_trained_one(task, learner):
    """Along a whole episode, so that the running error, the encoding and the action's scale must all agree."""
    agent = trained("servo", task, 96, learner=learner, **TINY | {"learning_rate": 0.01})
    runner, env = skillbench.policy.Runner(agent.policy()), agent.training_env
    encoded, starts, largest = env.reset(seed=0)[0], np.ones(8, dtype=bool), 0
    for _ in range(40):
        observation, info = env.unwrapped.simulation.observe()
        action = runner(observation, env.env._conditioner.current, info["features"], starts)
        trained_action = agent.algorithm.predict(encoded, deterministic=True)[0]
        np.testing.assert_allclose(action, agent.encoder.decode(trained_action, env._copy, env._observation), atol=0.02)
        largest = max(largest, np.abs(action).max())
        encoded, _, terminated, truncated, _ = env.step(trained_action)
        starts = terminated | truncated
    assert 0.06 < largest <= env.single_action_space.high[0]


def test_off_policy_rewards_are_computed_when_sampled():
    agent = trained("diayn", "TreeMaze", 64, learner="sac", **TINY)
    buffer = agent.algorithm.replay_buffer
    assert not buffer.rewards.any()
    agent.state_reward = lambda features, skill, particles: skill[:, 0]
    batch = buffer.sample(64)
    first_skill = batch.observations[:, -4] == 1
    assert batch.rewards[first_skill].min() > batch.rewards[~first_skill].max()


def test_servos_reward_worked_by_hand():
    agent = make("servo", "AntVelocity", 8, weight=2, horizon=4, alive=0.3, centring=0.1, ramp=0, **TINY | PLAIN)
    features, skill, before = np.array([[3.0, 0]] * 2), np.array([[1.0, 0]] * 2), np.array([[0.2, 0]] * 2)
    after = agent.encoder.integrate(before, features, skill)
    np.testing.assert_allclose(after, [[0.2 + 2 / 40, 0]] * 2)
    cost = 0.225 * 0.2 + 0.1 * 0.225**2
    reward = agent.step_reward(Step(None, np.ones(2), features, skill, before, after, np.array([False, True]), None))
    np.testing.assert_allclose(reward, [1 + 2 * (0.6 - cost), 1 - 2 * cost])


@pytest.mark.parametrize(("steps", "paid"), [(0, 1), (20, 3), (80, 9)])
def test_the_pay_for_staying_alive_grows_over_the_budget(steps, paid):
    agent = make("servo", "WalkerJump", 80, weight=10, alive=0.1, alive_growth=0.8, ramp=0, **TINY)
    agent.algorithm.num_timesteps, zero = steps, np.zeros((2, 1))
    step = Step(None, np.zeros(2), zero, zero, zero, zero, np.array([False, True]), None)
    np.testing.assert_allclose(agent.step_reward(step), [paid, 0])


def test_shaping_worked_by_hand():
    agent = make("blind", "AntVelocity", 8, effort=2, steadiness=3, haste=4, pace=1.5, **TINY)
    observation = np.zeros((2, 27))
    observation[:, 13:19] = [9, 9, 0.5, 1, 2, 9]  # the torso's velocity and spin, of which level motion is free
    step = Step(np.full((2, 8), 0.25), np.array([1.0, 5]), None, None, None, None, None, observation)
    np.testing.assert_allclose(agent.step_reward(step), np.array([1 + 4, 5 + 6]) - 2 * 0.5 - 3 * 0.75)


def test_servo_learns_skills_that_only_an_average_can_reach(toy_task):
    task = toy_task(
        200, 5, 0.02, features=lambda self: self.action > 0, outcome=lambda self: (0 * self.count, self.count < 0)
    )
    small = {"n_envs": 32, "width": 16, "batch_size": 256, "learning_rate": 0.005}
    servo = skillbench.evaluate(trained("servo", task, 30_000, horizon=4, **small).policy(), task)
    blind = skillbench.evaluate(trained("blind", task, 2000, **small).policy(), task)
    assert servo.scores["distance"] < 0.015
    assert blind.scores["distance"] >= 0.24  # the best constant, 0.5, is this far on average
    assert (servo.reads_features, blind.reads_features) == (True, False)


def test_blind_learns_the_tasks_reward(toy_task):
    task = toy_task(10, outcome=lambda self: (-np.abs(self.action + 0.4), self.count < 0))
    agent = trained("blind", task, 8000, n_envs=32, width=16, batch_size=128, rollout_steps=8, learning_rate=0.005)
    assert skillbench.evaluate(agent.policy(), task).measurements["return"].min() > -1  # untrained: -4


@pytest.mark.parametrize("local_noise", [False, True])
def test_local_noise_shrinks_only_where_precision_pays_and_is_saved(toy_task, local_noise):
    task = toy_task(2, outcome=lambda self: (-np.abs(self.action) * (self.count == 1), self.count < 0))
    small = {"n_envs": 32, "width": 16, "batch_size": 128, "rollout_steps": 8, "learning_rate": 0.01}
    noisy = {"sample_actions": True, "gamma": 0, "entropy": 0.1, "entropy_decay": 0, "local_noise": local_noise}
    runner, skills = Runner(trained("blind", task, 8000, **small, **noisy).policy(), 0), np.zeros((2000, 1))
    first, second = (runner(skills + count, skills, skills, np.ones(2000, bool)).std() for count in (0, 1))
    assert second > 3 * first if local_noise else second == pytest.approx(first, rel=0.15)


@pytest.fixture(scope="module")
def encoder():
    return make("servo", "AntVelocity", 8, **TINY).encoder


@given(turn=st.floats(-3, 3))
def test_the_encoder_sees_the_same_whichever_way_ant_faces(encoder, turn):
    rng, spin = np.random.default_rng(0), Rotation.from_euler("z", turn)
    observation, vectors = rng.normal(size=(1, 27)), rng.normal(size=(3, 1, 2))
    turned = observation.copy()
    turned[0, 1:5] = (spin * Rotation.from_quat(observation[0, 1:5], scalar_first=True)).as_quat(scalar_first=True)
    turned[0, 13:16] = spin.apply(observation[0, 13:16])
    seen = encoder.encode(observation, *vectors)[0]
    seen_turned = encoder.encode(turned, *(vectors @ spin.as_matrix()[:2, :2].T))[0]
    heading = [4, -1]
    np.testing.assert_allclose(np.delete(seen, heading), np.delete(seen_turned, heading), atol=1e-5)
    np.testing.assert_allclose(seen[0, heading] @ spin.as_matrix()[:2, :2].T, seen_turned[0, heading], atol=1e-5)


def evened(spec):
    """Humanoid's left leg, with the springs and inertia of its right."""
    for joint in spec.joints:
        if joint.name.startswith("left_") and spec.modelname == "humanoid":
            right = spec.joint(joint.name.replace("left", "right"))
            joint.stiffness, joint.armature, joint.damping = right.stiffness, right.armature, right.damping


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("quarter_turns", "AntVelocity"),
        ("sorted_legs", "AntFeetContact"),
        ("swapped_legs", "WalkerFeetContact"),
        ("mirrored_feet", "HumanoidFeetContact"),
        ("mirrored_plane", "HumanoidAngle"),
    ],
)
def test_symmetric_copies_stay_copies_under_mujocos_own_physics(name, task):
    symmetry = SYMMETRIES[name]
    copies, size = np.arange(len(symmetry.actions)), symmetry.observations.shape[1]
    envs = gym.make_vec(f"SkillBench/{task}-v0", len(copies), perturbations=[evened])
    body, actuators = envs.simulation.body, envs.single_action_space.shape[0]
    start = symmetry.observe(envs.reset(seed=0)[0][0 * copies, :size], copies)
    qpos, qvel = np.hsplit(start, [-body.model.nv])
    body.place(copies, np.pad(qpos, ((0, 0), (body.model.nq - qpos.shape[1], 0))), qvel)
    seen = set()
    for action in np.random.default_rng(0).uniform(-0.4, 0.4, (14, actuators)):
        actions = symmetry.actions @ action
        np.testing.assert_allclose(symmetry.real_action(actions, copies), [action] * len(copies))
        observation, *_, info = envs.step(actions)
        observation, features = observation[:, :size], info["features"]
        np.testing.assert_allclose(observation, symmetry.observe(observation[0 * copies], copies), atol=0.02)
        np.testing.assert_allclose(features, symmetry.order(features[0 * copies], copies), atol=0.02)
        seen.add(len(np.unique(features.round(2), axis=0)))
    assert (max(seen) > 1) == (symmetry.features is not None)


@given(skill=st.lists(st.floats(0, 1), min_size=4, max_size=4), copy=st.integers(0, 7))
def test_every_renumbering_of_ants_legs_is_driven_as_one(skill, copy):
    symmetry, skill = SYMMETRIES["sorted_legs"], np.array([skill]) + [0, 1e-3, 3e-3, 7e-3]  # noqa: RUF005
    skills = np.vstack([skill, symmetry.order(skill, np.array([copy]))])
    np.testing.assert_allclose(*symmetry.order(skills, symmetry.choose(skills)))


@pytest.mark.parametrize("task", ["AntVelocity", "AntXY"])
def test_the_reflex_alone_holds_ant_in_the_middle_of_its_joints_ranges(task):
    envs = gym.make_vec(f"SkillBench/{task}-v0", 4)
    body, (observation, _) = envs.simulation.body, envs.reset(seed=0)
    encoder = make("servo" if task == "AntVelocity" else "metra", task, 8, stiffness=0.8, damping=0.06, **TINY).encoder
    for _ in range(60):
        observation = envs.step(encoder.decode(np.zeros((4, 8)), None, observation))[0]
    np.testing.assert_allclose(body.qpos[:, 7:], [body.model.jnt_range[1:].mean(axis=1)] * 4, atol=0.03)


@pytest.mark.parametrize("switch", [0, 0.25])
def test_a_switch_changes_the_skill_that_is_seen_and_then_the_one_that_is_paid_for(switch):
    agent = make("servo", "AntVelocity", 64, n_envs=64, switch=switch)
    env, paid, changed = agent.training_env, [], []
    env._reward = lambda step: paid.append(step.skill) or step.task_reward
    seen = env.reset(seed=0)[0][:, env.skill_columns]
    for _ in range(10):
        encoded, _, _, truncated, info = env.step(np.zeros((64, 8)))
        before, seen = seen, encoded[:, env.skill_columns]
        changed.append((seen != before).any(axis=1))
        np.testing.assert_equal(paid[-1], before)
        np.testing.assert_equal(truncated, changed[-1])  # so the learner values the state under the old skill:
        np.testing.assert_equal(info.get("final_obs", encoded)[:, env.skill_columns], before)
    assert np.mean(changed) == pytest.approx(switch, abs=0.05)


def test_the_reflex_alone_holds_a_weightless_humanoid_in_its_stance():
    envs = gym.make_vec("SkillBench/HumanoidJump-v0", 4, perturbations=[lambda spec: spec.option.gravity.fill(0)])
    body, (observation, _) = envs.simulation.body, envs.reset(seed=0)
    encoder = make("blind", "HumanoidJump", 8, stiffness=2.5, damping=0.05, **TINY).encoder
    for _ in range(100):
        observation = envs.step(encoder.decode(np.zeros((4, 17)), None, observation))[0]
    bent = {"right_hip_y": -0.15, "left_hip_y": -0.15, "right_knee": -0.3, "left_knee": -0.3}
    stance = [bent.get(body.model.joint(joint).name, 0) for joint in range(1, 18)]
    np.testing.assert_allclose(body.qpos[:, 7:], [stance] * 4, atol=0.03)


def test_the_charge_for_posture_worked_by_hand():
    agent = make("blind", "HumanoidJump", 8, posture=4, **TINY)
    observation = np.zeros((5, 45))
    observation[:, 0] = [1.4, 1.25, 1.2, 1.2, 1.05]
    attitudes = Rotation.from_euler("ZYX", [[70, 0, 0], [70, 60, 0], [0, 0, 0], [0, 0, -60], [0, 60, 0]], degrees=True)
    observation[:, 1:5] = attitudes.as_quat(scalar_first=True)
    step = Step(None, np.zeros(5), None, None, None, None, None, observation)
    np.testing.assert_allclose(agent.costs(step), [0, 2, 0.8, 2.8, 4], atol=1e-9)


@pytest.mark.parametrize(("task", "setting"), [("WalkerJump", "damping"), ("AntVelocity", "posture")])
def test_a_setting_for_another_robot_is_refused(task, setting):
    with pytest.raises(skillbench.InputError, match=f"{setting} .* Humanoid's tasks, and {task} is not"):
        make("blind", task, 8, **{setting: 0.1}, **TINY)


def test_a_critic_is_taught_the_features_in_the_order_that_it_sees_them():
    env = make("servo", "WalkerFeetContact", 64, n_envs=64).training_env
    env.reset(seed=0)
    for _ in range(12):
        encoded = env.step(env.action_space.sample())[0]
        np.testing.assert_equal(encoded[:, 17:19], encoded[:, env.skill_columns])
        np.testing.assert_equal(encoded[:, 21:23], encoded[:, env.feature_columns])
    assert (encoded[:, 17] >= encoded[:, 18]).all()


@pytest.mark.parametrize(("leg_first", "sector"), [(False, (-45, 45)), (True, (0, 90))])
def test_with_symmetry_the_skill_is_always_ahead_of_a_side_or_of_leg_1(leg_first, sector):
    encoder = make("servo", "AntVelocity", 8, leg_first=leg_first, **TINY).encoder
    observation, skill = np.zeros((500, 27)), np.random.default_rng(0).normal(size=(500, 2))
    observation[:, 1] = 1
    ahead, aside = encoder.encode(observation, skill, skill, skill)[0][:, 27:29].T
    bearings = np.degrees(np.arctan2(aside, ahead))
    assert (bearings.min(), bearings.max()) == pytest.approx(sector, abs=1)


@pytest.mark.parametrize(("leg_first", "charges"), [(False, [0, 1, 16, 0]), (True, [16, 1, 0, 16])])
def test_the_charge_for_facing_askew_worked_by_hand(leg_first, charges):
    agent = make("servo", "AntVelocity", 8, leg_first=leg_first, **TINY | PLAIN | {"alignment": 16})
    observation, skill = np.zeros((4, 27)), np.array([[0.0, -3]] * 4)
    headings = Rotation.from_euler("z", [[0], [22.5], [45], [90]], degrees=True)
    observation[:, 1:5] = headings.as_quat(scalar_first=True)
    step = Step(None, np.zeros(4), None, skill, None, None, None, observation)
    np.testing.assert_allclose(agent.costs(step), charges, atol=1e-9)


@pytest.mark.parametrize("jolt", [False, True])
def test_a_jolt_gives_every_foot_the_same_new_error_and_is_in_no_actions_return(jolt):
    env = make("servo", "AntFeetContact", 256, switch=0.5, jolt=jolt, horizon=100).training_env
    env.reset(seed=0)
    encoded, _, _, switched, info = env.step(np.zeros((256, 8)))
    error, reached = encoded[:, 31:35], info["final_obs"][:, 31:35]
    assert np.abs(reached).max() <= 0.01  # one step's worth
    np.testing.assert_equal(error[~switched], reached[~switched])
    assert error[switched].std() == pytest.approx(3**-0.5 * jolt, abs=0.08)
    assert np.ptp(error[switched], axis=1).any() != jolt


@pytest.mark.parametrize("name", DISCOVERY)
def test_a_discovery_agent_learns_to_spread_out_in_the_maze(name):
    agent = trained(name, "TreeMaze", 40_000, n_envs=64, width=32, objective_width=32, batch_size=256, rollout_steps=16)
    scores = skillbench.evaluate(agent.policy(), "TreeMaze", quick=True).scores
    assert scores["mutual_information"] > 0.5  # of log 4; random actions give 0


@pytest.mark.parametrize("name", DISCOVERY)
def test_a_discovery_agent_runs_on_a_control_tasks_features(name):
    policy = trained(name, "WalkerJump", 64, n_skills=3, **TINY).policy()
    states = next(iter(Episodes(policy, np.eye(3), Trial(get_task("WalkerJump")))))
    actions = Runner(policy)(states.observation[[0, 0, 0]], np.eye(3), states.features, states.step == 0)
    assert policy.n_skills == len(np.unique(actions, axis=0)) == 3


def test_a_classifiers_reward_has_no_offset():
    agent, skills = make("diayn", "TreeMaze", 8, **TINY), torch.eye(4)
    agent.nets["classifier"] = torch.nn.Identity()
    np.testing.assert_allclose(agent.state_reward(0 * skills, skills, None), 0, atol=1e-6)
    np.testing.assert_allclose(agent.state_reward(99 * skills, skills, None), 1.386, atol=1e-3)


def fitted(name, points):
    """Each test function at each point, once fitted to skills that sit at `points`."""
    agent = make(name, "TreeMaze", 8, n_skills=len(points), objective_width=32, objective_sharpness=1, **TINY)
    skill = torch.eye(len(points)).repeat(40, 1)
    states = skill @ torch.tensor(points)
    batch, optimiser = Batch(states, states, skill), torch.optim.Adam(agent.nets.parameters(), 0.01)
    for _ in range(400):
        optimiser.zero_grad()
        agent.loss(batch.sample(120)).backward()
        optimiser.step()
    return agent.nets["test"](torch.tensor(points)).detach()


def test_wseps_test_functions_measure_the_distance():
    scores = fitted("wsep", [[0.0, 0.0], [0.6, 0.8]])
    assert scores[0, 0] - scores[1, 0] == pytest.approx(1, abs=0.15)


def test_pwseps_test_function_measures_the_distance_to_the_hull():
    scores = fitted("pwsep", [[-1.0, 0.0], [1.0, 0.0], [0.5, 0.0]])
    assert scores[2, 2] - scores[:2, 2].max() == pytest.approx(0.5, abs=0.15)


def test_pwsep_begins_one_skill_at_a_time():
    agent, begun = make("pwsep", "TreeMaze", 640, last_start=0.6, **TINY), {}
    agent.learn(
        lambda figures: begun.update({figures["steps"]: agent.skills.sample(np.random.default_rng(0), 99).any(0).sum()})
    )
    assert [begun[steps] for steps in (0, 96, 128, 256, 384, 640)] == [1, 1, 2, 3, 4, 4]
