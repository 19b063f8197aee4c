"""The robots, against Gymnasium's twins and against MuJoCo itself."""

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import skillbench
from skillbench.envs import features
from skillbench.skills import Box

NO_CONTACT_TERMS = {"include_cfrc_ext_in_observation": False, "contact_cost_weight": 0}
TWINS = {
    "Ant": ("Ant-v5", NO_CONTACT_TERMS),
    "Walker": ("Walker2d-v5", {}),
    "Humanoid": ("Humanoid-v5", NO_CONTACT_TERMS),
}
ROW = np.array([0])


def make(task, **options):
    env = gym.make(f"SkillBench/{task}-v0", **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    return env, env.unwrapped.simulation.body


def fresh_data(body):
    data = mujoco.MjData(body.model)
    data.qpos, data.qvel = body.qpos[0], body.qvel[0]
    mujoco.mj_forward(body.model, data)
    return data


@pytest.mark.parametrize("robot", TWINS)
@pytest.mark.parametrize("seed", [0, 1])
def test_under_rk4_it_follows_the_twin(robot, seed):
    env, body = make(f"{robot}FeetContact", integrator="rk4")
    twin = gym.make(TWINS[robot][0], **TWINS[robot][1])
    assert (env.action_space, env.observation_space.shape) == (twin.action_space, twin.observation_space.shape)
    assert body.dt == pytest.approx(twin.unwrapped.dt)
    np.testing.assert_allclose(env.reset(seed=seed)[0], twin.reset(seed=seed)[0], atol=1e-6)
    for _ in range(80 if robot == "Walker" else 40):
        action, x = env.action_space.sample(), twin.unwrapped.data.qpos[0]
        observation, reward, terminated, _, info = env.step(action)
        expected, expected_reward, expected_end, _, twin_info = twin.step(action)
        np.testing.assert_allclose(body.qpos[0], twin.unwrapped.data.qpos, atol=1e-5)
        np.testing.assert_allclose(body.qvel[0], twin.unwrapped.data.qvel, atol=1e-4)
        np.testing.assert_allclose(observation[:45], expected[:45], atol=1e-4)
        # The twin's derived fields are those of RK4's last stage, not quite those of its state.
        data = twin.unwrapped.data
        if robot == "Humanoid":
            fresh = fresh_data(body)
            derived = np.concatenate([fresh.cinert[1:], fresh.cvel[1:], data.qfrc_actuator[6:]], axis=None)
            np.testing.assert_allclose(observation[45:], derived, atol=1e-4)
            np.testing.assert_allclose(observation[45:175], expected[45:175], atol=0.01)
        if robot == "Ant":
            expected_reward += (twin.unwrapped.data.qpos[0] - x) / body.dt - twin_info["reward_forward"]
        assert reward == pytest.approx(expected_reward, abs=1e-3)
        assert info["position"][0] == pytest.approx(twin.unwrapped.data.qpos[0], abs=1e-5)
        assert terminated == expected_end
        if terminated:
            break
    assert terminated or robot == "Ant"


@pytest.mark.parametrize("robot", TWINS)
def test_feet_and_jump_are_those_of_a_fresh_forward_pass(robot):
    env, body = make(f"{robot}FeetContact")
    floor, seen = body.model.geom("floor").id, set()
    for _ in range(250):
        *_, terminated, _, info = env.step(env.action_space.sample())
        data = fresh_data(body)
        touching = [any({foot, floor} == set(contact.geom) for contact in data.contact) for foot in body.foot_geoms]
        assert info["features"].tolist() == touching
        gap = min(mujoco.mj_geomDistance(body.model, data, foot, floor, 9, None) for foot in body.foot_geoms)
        margin = {"Ant": 0.02, "Walker": 0.0, "Humanoid": 0.002}[robot]
        assert features.jump(body)[0, 0] == pytest.approx(max(gap - margin, 0), abs=1e-9)
        assert (features.jump(body)[0, 0] == 0) == any(touching)
        seen.add(tuple(touching))
        if terminated:
            env.reset()
    assert len(seen) >= 4


def test_a_resting_ant_has_all_feet_down_and_a_raised_foot_clears_only_its_own():
    env, body = make("AntFeetContact")
    for _ in range(100):
        info = env.step(np.zeros(8))[4]
    assert info["features"].tolist() == [1, 1, 1, 1]
    assert features.jump(body)[0, 0] == 0
    rest = body.qpos[0].copy()
    for leg in range(4):
        pose = rest.copy()
        pose[body.model.joint(f"ankle_{leg + 1}").qposadr] = 0
        body.place(ROW, pose, 0)
        assert body.contacts[0].tolist() == [other != leg for other in range(4)]
    body.place(ROW, rest + np.eye(15)[2], 0)
    assert not body.contacts.any()
    assert features.jump(body)[0, 0] == pytest.approx(1, abs=0.005)


def test_a_foot_that_touches_only_the_robot_is_not_in_contact():
    _, body = make("HumanoidFeetContact")
    pose = body.model.qpos0.copy()
    pose[2] = 3
    pose[[body.model.joint(f"{side}_hip_x").qposadr[0] for side in ("left", "right")]] = 0.09
    body.place(ROW, pose, 0)
    assert any(set(contact.geom) == set(body.foot_geoms) for contact in fresh_data(body).contact)
    assert not body.contacts.any()


def test_velocity_is_displacement_over_the_step():
    env, _ = make("AntVelocity")
    _, before = env.reset(seed=0)
    assert before["features"].tolist() == [0, 0]
    after = env.step(env.action_space.sample())[4]
    np.testing.assert_allclose(after["features"], (after["position"] - before["position"]) / 0.05, rtol=1e-6)
    assert env.reset()[1]["features"].tolist() == [0, 0]


@pytest.mark.parametrize("heading", [0.0, 2.0, -2.9])
def test_angle_is_the_heading_whatever_the_tilt(heading):
    _, body = make("HumanoidAngle")
    pose = body.model.qpos0.copy()
    pose[3:7] = Rotation.from_euler("ZYX", [heading, 0.4, -0.3]).as_quat(scalar_first=True)
    body.place(ROW, pose, 0)
    np.testing.assert_allclose(features.angle(body)[0], [np.cos(heading), np.sin(heading)], atol=1e-12)


@pytest.mark.parametrize(("roll", "falls"), [(80, False), (100, True), (180, True)])
def test_an_upside_down_ant_falls_and_earns_no_bonus(roll, falls):
    env, body = make("AntVelocity")
    pose = body.model.qpos0.copy()
    pose[2], pose[8::2] = 0.95, (0.9, -0.9, -0.9, 0.9)
    pose[3:7] = Rotation.from_euler("x", roll, degrees=True).as_quat(scalar_first=True)
    body.place(ROW, pose, 0)
    _, reward, terminated, _, info = env.step(np.zeros(8))
    assert 0.2 < body.height[0] < 1
    assert terminated == falls
    assert reward == pytest.approx(info["features"][0] + (not falls), abs=1e-6)


def test_actions_are_clipped_before_they_act_or_cost():
    (wild, _), (tame, _) = make("HumanoidJump"), make("HumanoidJump")
    np.testing.assert_equal(wild.step(np.full(17, 1e300)), tame.step(np.full(17, 0.4, dtype=np.float32)))


@pytest.mark.parametrize("task", ["AntVelocity", "HumanoidJump", "AntXY"])
def test_divergence_ends_only_that_row_and_writes_no_file(task, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hit, calm = (gym.make_vec(f"SkillBench/{task}-v0", 3) for _ in range(2))
    hit.reset(seed=0), calm.reset(seed=0)
    hit.simulation.body.qvel[1] = 1e12
    action = hit.action_space.sample()
    (observation, reward, terminated, _, info), expected = hit.step(action), calm.step(action)
    assert terminated.tolist() == info["diverged"].tolist() == [False, True, False]
    assert reward[1] == 0
    assert np.isfinite(observation).all()
    np.testing.assert_equal((observation[::2], reward[::2]), (expected[0][::2], expected[1][::2]))
    for _ in range(2):
        assert not hit.step(action)[4]["diverged"].any()
    assert not list(tmp_path.iterdir())


def test_ant_xy_sees_its_position_earns_nothing_and_never_falls():
    (free, _), (base, _) = make("AntXY"), make("AntFeetContact")
    fell = False
    for step in range(1, 201):
        action = 2 * free.action_space.sample()
        observation, reward, terminated, truncated, info = free.step(action)
        expected, _, falls, *_ = base.step(action)
        np.testing.assert_equal(observation, np.concatenate([info["features"], expected]))
        np.testing.assert_allclose(info["features"], info["position"], rtol=1e-6)
        assert (reward, terminated, truncated) == (0, False, step == 200)
        fell |= falls
    assert fell


def test_a_users_feature_function_becomes_a_task():
    def head_height(body):
        return body.field("geom_xpos")[:, [body.model.geom("head").id], 2]

    skillbench.register_control_task("HumanoidCrouch", "Humanoid", head_height, Box([1.2], [1.6], 4), d_eval=0.05)
    env, body = make("HumanoidCrouch")
    info = env.step(env.action_space.sample())[4]
    assert info["features"] == pytest.approx(fresh_data(body).geom("head").xpos[2])
    result = skillbench.evaluate(lambda observation, _: np.zeros((len(observation), 17)), "HumanoidCrouch")
    assert result.measurements["skills"].ravel().tolist() == [1.25, 1.35, 1.45, 1.55]
    assert not result.rankable


@pytest.mark.parametrize("function", [lambda body: body.height, lambda body: body.position * np.nan])
def test_a_bad_feature_function_is_refused_at_once(function):
    with pytest.raises(skillbench.InputError, match="feature function must return finite numbers of shape"):
        gym.make("SkillBench/AntVelocity-v0", features=function)
