"""Offscreen pictures of a robot."""

import copy
import importlib
import os
import sys
import warnings
import weakref
from typing import Any

import mujoco
import numpy as np

from skillbench.envs.robots import Robot
from skillbench.errors import SkillBenchError

SIZE = 384
_FLOOR_REACH, _FLOOR_TILE, _SHADOW_REACH = 200, 40, 4
"""In metres. MuJoCo's endless plane has so many tiles that it doubles the time of rendering without a GPU."""


class Camera:
    """Follows the torso. It has its own OpenGL context and its own copy of the model."""

    def __init__(self, model: mujoco.MjModel, robot: Robot) -> None:
        self._model = _staged(model)
        self._data = mujoco.MjData(self._model)
        self._scene = mujoco.MjvScene(self._model, maxgeom=256)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._view = mujoco.MjvCamera()
        self._view.distance = robot.camera_distance
        self._view.azimuth, self._view.elevation = (90, -8) if robot.planar else (110, -18)
        self._eye_level = 0.62 * model.body("torso").pos[2]
        try:
            with warnings.catch_warnings(action="ignore"):
                self._gl = _gl_context_class()(SIZE, SIZE)
                self._gl.make_current()
                self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_100)
        except Exception as error:  # each OpenGL backend fails in its own way
            raise SkillBenchError(
                f"cannot render ({error}). Without a display, install EGL or OSMesa (Debian: libegl1 or libosmesa6) "
                "and set MUJOCO_GL=egl or MUJOCO_GL=osmesa"
            ) from error
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self.close = weakref.finalize(self, _free, self._gl, self._context)
        self.close.atexit = False  # by then the backend may be gone

    def shoot(self, qpos: np.ndarray) -> np.ndarray:
        model, data = self._model, self._data
        data.qpos[:] = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        self._view.lookat[:] = *data.body("torso").xpos[:2], self._eye_level
        data.geom("floor").xpos[:2] = _FLOOR_TILE * np.round(self._view.lookat[:2] / _FLOOR_TILE)
        model.light_pos[0] = self._view.lookat - 4 * model.light_dir[0]  # shadows fall only near the light
        mujoco.mj_camlight(model, data)
        mujoco.mjv_updateScene(
            model, data, mujoco.MjvOption(), None, self._view, mujoco.mjtCatBit.mjCAT_ALL, self._scene
        )
        self._gl.make_current()
        frame, viewport = np.empty((SIZE, SIZE, 3), dtype=np.uint8), mujoco.MjrRect(0, 0, SIZE, SIZE)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(frame, None, viewport, self._context)
        return frame[::-1].copy()


def _free(gl: Any, context: mujoco.MjrContext) -> None:
    gl.make_current()  # freeing under another camera's context would delete that one's buffers
    context.free()
    gl.free()


def _gl_context_class() -> Any:
    # MuJoCo's default backend needs a display.
    if sys.platform == "linux" and not any(map(os.environ.get, ("MUJOCO_GL", "DISPLAY", "WAYLAND_DISPLAY"))):
        return importlib.import_module("mujoco.egl").GLContext
    return mujoco.GLContext


def _staged(original: mujoco.MjModel) -> mujoco.MjModel:
    """A copy with a wide, pale floor, which `Camera` moves along. Robots run past the end of Gymnasium's."""
    model = copy.copy(original)
    model.geom("floor").size[:] = _FLOOR_REACH, _FLOOR_REACH, _FLOOR_TILE
    model.geom("floor").rgba[:] = 1, 1, 1, 1
    floor = model.material("MatPlane")
    floor.texuniform[:], floor.texrepeat[:], floor.specular[:] = 1, 1, 0
    for texture in range(model.ntex):
        start = model.tex_adr[texture]
        count = model.tex_height[texture] * model.tex_width[texture] * model.tex_nchannel[texture]
        pixels = model.tex_data[start : start + count].reshape(-1, model.tex_nchannel[texture])
        if model.tex_type[texture] == mujoco.mjtTexture.mjTEXTURE_SKYBOX:
            pixels[:] = 226, 234, 242
        elif texture == model.texture("texplane").id:
            pixels[:] = np.where(pixels[:, :1] > 100, (178, 186, 196), (150, 160, 172))
    model.light_dir[0] = 0.25, 0.35, -0.9
    model.light_diffuse[0] = 0.65
    model.vis.headlight.ambient[:] = 0.3
    model.vis.map.shadowclip = _SHADOW_REACH / model.stat.extent
    model.vis.quality.shadowsize, model.vis.quality.offsamples = 512, 0
    model.vis.quality.numslices, model.vis.quality.numstacks = 20, 8
    model.vis.global_.offwidth = model.vis.global_.offheight = SIZE
    return model
