"""Each perturbation, on the live physics."""

import pickle

import gymnasium as gym
import mujoco
import numpy as np
import pytest

import skillbench
from skillbench.envs.perturbations import Friction, Hurdles, MotorFailure, Wall
from skillbench.tasks import TASKS

ROW = np.array([0])
FEW_SHOT = [task for task in TASKS.values() if getattr(task, "keyword", None)]


def make(task, **options):
    env = gym.make(f"SkillBench/{task}-v0", **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    return env, env.unwrapped.simulation.body


def live_contacts(env, body, steps=40):
    for _ in range(steps):
        env.step(np.zeros(env.action_space.shape))
    contacts = body.batch.get_data(0).contact
    assert len(contacts)
    return contacts


@pytest.mark.parametrize("task", [*FEW_SHOT, TASKS["AntObstacle"]], ids=lambda task: task.name)
def test_at_the_neutral_level_or_far_from_the_wall_it_is_the_base_task(task):
    (env, _), (base, _) = make(task.name, **{task.keyword: task.neutral} if task.keyword else {}), make(task.base)
    for _ in range(40):
        action = env.action_space.sample()
        np.testing.assert_equal(env.step(action), base.step(action))


def test_levels_and_defaults_are_the_papers():
    assert {task.keyword: (*task.levels[:2], task.levels[-1]) for task in FEW_SHOT} == {
        "height": (0, 0.05, 0.5),
        "damage": (0, 0.1, 1),
        "gravity": (0.5, 0.75, 3),
        "friction": (0, 0.5, 5),
    }
    assert make("AntGravity")[1].model.opt.gravity[2] == pytest.approx(-2 * 9.81)


@pytest.mark.parametrize(("options", "friction"), [({"friction": 0.1}, 0.19), ({}, 0.95), ({"friction": 5}, 9.5)])
def test_contacts_use_the_scaled_friction(options, friction):
    np.testing.assert_allclose(live_contacts(*make("WalkerFriction", **options)).friction[:, 0], friction)


def test_friction_does_not_change_how_far_the_feet_sink():
    depths = [live_contacts(*make("WalkerFriction", friction=level)).dist.mean() for level in (1, 0.5, 5)]
    np.testing.assert_allclose(depths, depths[0], atol=5e-4)


def test_without_friction_the_centre_of_mass_cannot_be_pushed_along():
    env, body = make("WalkerFriction", friction=0)
    centre = body.field("subtree_com")[0, 1]
    start = centre[0]
    for _ in range(40):
        assert not env.step(0.2 * env.action_space.sample())[4]["diverged"]
    assert body.batch.get_data(0).contact.dim.tolist() in ([], [1], [1] * 2, [1] * 3, [1] * 4)
    assert centre[0] == pytest.approx(start, abs=0.01)


@pytest.mark.parametrize("gravity", [0.5, 3])
def test_free_fall_scales_with_gravity_even_in_a_pickled_copy(gravity):
    env = pickle.loads(pickle.dumps(make("AntGravity", gravity=gravity)[0]))
    body = env.unwrapped.simulation.body
    env.reset(seed=0)
    pose = body.model.qpos0.copy()
    pose[2], pose[8::2] = 9, (0.9, -0.9, -0.9, 0.9)
    body.place(ROW, pose, 0)
    env.step(np.zeros(8))
    assert body.qvel[0, 2] == pytest.approx(-9.81 * gravity * 0.05)


@pytest.mark.parametrize(("options", "share"), [({}, 0), ({"damage": 0.25}, 0.75)])
def test_only_the_left_knee_loses_torque_and_only_after_clipping(options, share):
    (env, body), (base, whole) = make("HumanoidMotorFailure", **options), make("HumanoidFeetContact")
    env.step(np.full(17, 9.0)), base.step(np.full(17, 9.0))
    expected, knee = whole.field("qfrc_actuator")[0].copy(), body.model.joint("left_knee").dofadr[0]
    assert body.model.actuator(10).name == "left_knee"
    expected[knee] = share * 200 * 0.4
    np.testing.assert_allclose(body.field("qfrc_actuator")[0], expected, rtol=1e-6)


def distance(body, start, direction):
    """From a point to the first fixed surface in a direction."""
    return mujoco.mj_ray(body.model, body.batch.get_data(0), start, direction, None, 1, -1, None)


def test_hurdles_and_the_wall_have_the_stated_size():
    _, body = make("HumanoidHurdles", height=0.3)
    for x in (5, 10, 15, 20, 25):
        rays = [
            ([x - 2, 3, 0.1], [1, 0, 0]),
            ([x + 2, 3, 0.1], [-1, 0, 0]),
            ([x, 3, 1], [0, 0, -1]),
            ([x, 21, 0.1], [0, -1, 0]),
        ]
        assert [distance(body, *ray) for ray in rays] == pytest.approx([1.95, 1.95, 0.7, 1])
    assert distance(body, [26, 0, 0.1], [1, 0, 0]) == -1
    _, body = make("AntObstacle")
    rays = [([5, 0, 1], [1, 0, 0]), ([15, 0, 1], [-1, 0, 0]), ([10.5, 0, 5], [0, 0, -1]), ([10.5, -5, 1], [0, 1, 0])]
    assert [distance(body, *ray) for ray in rays] == pytest.approx([5, 4, 3, 1.5])


@pytest.mark.parametrize("robot", ["Ant", "Walker", "Humanoid"])
def test_the_wall_stops_any_robot_that_is_thrown_at_it(robot):
    reached = []
    for perturbations in ([Wall()], []):
        env, body = make(f"{robot}FeetContact", perturbations=perturbations)
        body.place(ROW, body.qpos[0] + 8.8 * np.eye(body.model.nq)[0], 8 * np.eye(body.model.nv)[0])
        reached.append(max(env.step(0 * env.action_space.low)[4]["position"][0] for _ in range(round(0.3 / body.dt))))
    assert reached[0] < 10.05 < 10.4 < reached[1]


def test_a_hurdle_catches_the_feet_has_friction_and_counts_as_ground():
    env, body = make("HumanoidFeetContact", perturbations=[Hurdles(0.5)])
    body.place(ROW, body.model.qpos0 + 4.6 * np.eye(24)[0], 3 * np.eye(23)[0])
    for _ in range(15):
        env.step(np.zeros(17))
    assert body.field("geom_xpos")[0, body.foot_geoms, 0].max() < 4.95 < body.position[0, 0]
    body.place(ROW, body.model.qpos0 + 5 * np.eye(24)[0] + 0.38 * np.eye(24)[2], 0)
    contacts = live_contacts(env, body, 2)
    assert body.contacts.all()
    assert set(contacts.dim) == {3}


def test_perturbations_combine_and_name_what_does_not_fit():
    env, body = make("AntGravity", gravity=1.5, perturbations=[Friction(2), MotorFailure(0.5, joint="hip_1")])
    assert (body.model.opt.gravity[2], body.model.actuator(2).gear[0]) == pytest.approx((-1.5 * 9.81, 75))
    np.testing.assert_allclose(live_contacts(env, body).friction[:, 0], 2)
    with pytest.raises(skillbench.InputError, match="unknown joint 'left_knee'"):
        make("AntVelocity", perturbations=[MotorFailure()])


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("AntGravity", {"gravity": 9.81}, "gravity must be a number from 0.5 to 3"),
        ("WalkerFriction", {"friction": np.nan}, "from 0 to 5"),
        ("HumanoidHurdles", {"height": "low"}, "from 0 to 0.5"),
        ("HumanoidMotorFailure", {"damaged": 1}, "did you mean damage"),
        ("AntObstacle", {"perturbations": Wall()}, "must be a list"),
    ],
)
def test_a_bad_level_names_the_right_one(task, options, message):
    with pytest.raises(skillbench.InputError, match=message):
        make(task, **options)
