"""A limb network walks a quadruped in MuJoCo, feeling the load on its feet.

It is driven by a forward, a sideways and a turning speed, takes a push, and changes to a walk.
Run it as `python examples/quadruped/walk.py`, and add a file such as walk.gif for an animation.
"""

import sys
from pathlib import Path

import mujoco
import numpy as np

import oscdesign

LINK, HEIGHT, CLEARANCE, WEIGHT = 0.2, 0.29, 0.05, 108.0  # m, and N
HIPS = np.array([[0.19, 0.13], [0.19, -0.13], [-0.19, 0.13], [-0.19, -0.13]])  # LF, RF, LH, RH
PUSH, PUSH_AT, PUSH_TIME = 80.0, 13.5, 0.15  # N and s
# Until when, what it does, in which gait, and its speeds: m/s forward and left, and rad/s.
PLAN = [
    (4.0, "forward", "trot", (0.5, 0, 0)),
    (7.0, "sideways", "trot", (0, 0.4, 0)),
    (9.5, "turning", "trot", (0, 0, 1.0)),
    (12.0, "backward", "trot", (-0.5, 0, 0)),
    (15.5, "pushed", "trot", (0.5, 0, 0)),
    (20.0, "walking", "walk", (0.3, 0, 0)),
]
FRAME, FILMED = 0.08, [(3.0, 6.0), (7.8, 9.0), (13.2, 15.0)]  # s


class Driver:
    """From wanted speeds to each foot's place: metres forward, left and up from where it stands."""

    def __init__(self, stepper, reach, clearance):
        """`reach` is half a foot's travel for each m/s."""
        self.stepper, self.reach, self.clearance = stepper, reach, clearance
        self.speeds, self.sliding = np.zeros(3), 0.0

    def feet(self, speeds, load, velocity):
        """`velocity` is the trunk's, in its own frame."""
        self.speeds += (speeds - self.speeds) * self.stepper.dt / 0.3
        forward, left, turn = self.speeds
        # Step the way that it is sliding, to catch a push. A whole `reach` would keep the slide up.
        self.sliding += (velocity[1] - left - self.sliding) * self.stepper.dt / 0.1
        travel = self.reach * ([forward, left] + turn * HIPS[:, ::-1] * [-1, 1])
        # A sideways step carries it further than a forward one does.
        travel[:, 1] = 0.75 * travel[:, 1] + np.clip(0.55 * self.reach * self.sliding, -0.12, 0.12)
        swing, lift = self.stepper.step(load=load).reshape(4, 2).T
        return np.c_[swing[:, None] * travel, self.clearance * lift]


def joint_angles(feet):
    forward, left, down = feet[:, 0], feet[:, 1], HEIGHT - feet[:, 2]
    bend = np.arccos(np.minimum(np.linalg.norm([forward, left, down], axis=0) / (2 * LINK), 1))
    pitch = np.arctan2(forward, np.hypot(left, down))
    return np.c_[np.arctan2(left, down), bend - pitch, -2 * bend].ravel()


def walk(on_step=lambda robot, data, caption: None):
    """At each step: the time, the trunk's height, and its forward, sideways and turning speeds."""
    net = oscdesign.fit("trot", limbs=True, period=0.4, duty=0.65).model
    robot = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("robot.xml")))
    data, dt = mujoco.MjData(robot), robot.opt.timestep
    stepper = net.stepper(dt, pose=0, fade=1.0)
    driver, trunk, track = Driver(stepper, 0.11, CLEARANCE), data.body("trunk"), []
    data.qpos[7:] = joint_angles(np.zeros((4, 3)))
    for end, name, gait, speeds in PLAN:
        stepper.switch(gait)
        while data.time < end:
            velocity = data.qvel[:3] @ trunk.xmat.reshape(3, 3)
            data.ctrl = joint_angles(driver.feet(speeds, data.sensordata / WEIGHT, velocity))
            pushed = 0 <= data.time - PUSH_AT < PUSH_TIME
            trunk.xfrc_applied[:3] = PUSH * pushed * trunk.xmat[1::3]
            mujoco.mj_step(robot, data)
            track.append([data.time, trunk.xpos[2], *velocity[:2], data.qvel[5]])
            caption = f"pushed with {PUSH:g} N" if name == "pushed" else name
            on_step(robot, data, f"{data.time:4.1f} s  {caption}")
    return np.array(track)


def film(path):
    from PIL import Image, ImageDraw

    frames, renderers, camera = [], [], mujoco.MjvCamera()
    camera.distance, camera.azimuth, camera.elevation = 1.05, 120, -24

    def shoot(robot, data, caption):
        due = round(data.time / robot.opt.timestep) % round(FRAME / robot.opt.timestep) == 0
        if due and any(start <= data.time < end for start, end in FILMED):
            renderers[:] = renderers or [mujoco.Renderer(robot, 220, 360)]
            camera.lookat = [*data.body("trunk").xpos[:2], 0.17]
            renderers[0].update_scene(data, camera)
            frames.append(Image.fromarray(renderers[0].render()))
            ImageDraw.Draw(frames[-1]).text((8, 5), caption, "black", font_size=14)

    track = walk(shoot)
    renderers[0].close()
    palette = frames[0].quantize(24, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(path, save_all=True, append_images=rest, duration=1000 * FRAME, loop=0)
    return track


def speeds_reached(track):
    """For each part of the plan, the mean over its last second and a half."""
    times = track[:, 0]
    return [track[(end - 1.5 < times) & (times < end), 2:].mean(axis=0) for end, *_ in PLAN]


if __name__ == "__main__":
    track = film(sys.argv[1]) if sys.argv[1:] else walk()
    print("           forward, m/s   left, m/s      turning, rad/s   (and what was asked)")
    for (_, name, _, asked), found in zip(PLAN, speeds_reached(track), strict=True):
        print(f"{name:<10}", *(f"{a:5.2f} ({b:4.1f})  " for a, b in zip(found, asked, strict=True)))
    print(f"The trunk stayed above {track[:, 1].min():.2f} m.")
