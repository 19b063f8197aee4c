import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest


def difference(frame, other):
    return np.abs(frame.astype(float) - other).mean()


@pytest.mark.parametrize("task", ["AntXY", "WalkerJump", "HumanoidAngle", "TreeMaze", "PolytopeGrid"])
def test_frames_follow_the_state_and_match_between_interfaces(task):
    env = gym.make(f"SkillBench/{task}-v0", render_mode="rgb_array")
    envs = gym.make_vec(f"SkillBench/{task}-v0", 2, render_mode="rgb_array")
    env.reset(seed=1), envs.reset(seed=0), env.action_space.seed(0)
    first = env.render()
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    assert difference(envs.render()[1], first) < 0.01
    envs.close()
    assert difference(env.render(), first) < 0.01  # closing one does not blacken another
    later = []
    for _ in range(4):
        env.step(env.action_space.sample())
        later.append(env.render())
    assert any(difference(frame, first) > 0.1 for frame in later)
    env.close()


@pytest.mark.parametrize("task", ["AntVelocity", "WalkerJump"])
def test_the_floor_goes_on_and_its_pattern_stays_put(task):
    env = gym.make(f"SkillBench/{task}-v0", render_mode="rgb_array")
    env.reset(seed=0)
    frames = {}
    for x in (0, 0.5, 18, 22, 600):  # the pattern repeats every 2 m
        env.unwrapped.simulation.body.qpos[0, 0] = x
        frames[x] = env.render()
    env.close()
    assert max(difference(frames[0], frames[x]) for x in (18, 22, 600)) < 1 < difference(frames[0], frames[0.5])


def test_without_opengl_all_but_render_works_and_the_error_names_the_setting():
    code = """
import gymnasium as gym, skillbench
env = gym.make("SkillBench/WalkerJump-v0", render_mode="rgb_array")
env.reset(), env.step(env.action_space.sample())
try:
    env.render()
except skillbench.SkillBenchError as error:
    print(error)
env.close()
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True, env=os.environ | {"MUJOCO_GL": "off"})
    assert "MUJOCO_GL=egl" in output
