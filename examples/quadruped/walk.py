"""Two fitted oscillators walk a quadruped in MuJoCo, with no feedback.

It fades in from a stand, trots, speeds up, takes a push from the side, and changes to a walk.
Run it as `python examples/quadruped/walk.py`, and add a file such as walk.gif for an animation.
"""

import sys
from pathlib import Path

import mujoco
import numpy as np

import oscdesign

LINK, HEIGHT = 0.2, 0.29  # m
STRIDE, CLEARANCE = 0.075, 0.05  # m: half a foot's travel, and its lift
PUSH, PUSH_TIME = 60.0, 0.15  # N and s
FASTER_AT, PUSH_AT, SWITCH_AT, END = 5.0, 9.0, 13.0, 20.0  # s
FRAME = 0.05  # s
FILMED = (7.8, 10.3), (12.7, 15.0)


def joint_angles(feet):
    """From each leg's swing and lift to its hip and knee."""
    forward, down = STRIDE * feet[::2], HEIGHT - CLEARANCE * feet[1::2]
    bend = np.arccos(np.hypot(forward, down) / (2 * LINK))
    return np.c_[bend - np.arctan2(forward, down), -2 * bend].ravel()


def walk(on_step=lambda robot, data, caption: None):
    """The trunk's time, position and tilt at each step."""
    gaits = {
        "trot": oscdesign.fit("trot", period=0.36).model,
        "walk": oscdesign.fit("walk", period=0.5, duty=0.7).model,
    }
    robot = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("robot.xml")))
    data, dt = mujoco.MjData(robot), robot.opt.timestep
    stepper = oscdesign.Stepper(gaits, dt, pose=0, fade=1.0)
    data.qpos[7:] = joint_angles(stepper.outputs)
    trunk, track = data.body("trunk"), []
    for time in dt * np.arange(round(END / dt)):
        speed, pushed = 1.0 if time < FASTER_AT else 1.25, 0 <= time - PUSH_AT < PUSH_TIME
        if time >= SWITCH_AT:
            stepper.switch("walk", cycles=3)
        data.ctrl = joint_angles(stepper.step(speed=speed))
        trunk.xfrc_applied[1] = PUSH * pushed
        mujoco.mj_step(robot, data)
        track.append([time, *trunk.xpos, np.degrees(np.arccos(min(1, trunk.xmat[8])))])
        shove = f", pushed with {PUSH:g} N" if 0 <= time - PUSH_AT < 0.6 else ""
        on_step(robot, data, f"{time:4.1f} s  {stepper.gait} at speed {speed:g}{shove}")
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


def mean_speed(track, start=0.0, end=END):
    """Over the ground, in a straight line."""
    first, *_, last = track[(start <= track[:, 0]) & (track[:, 0] <= end)]
    return np.linalg.norm(last[1:3] - first[1:3]) / (last[0] - first[0])


if __name__ == "__main__":
    track = film(sys.argv[1]) if sys.argv[1:] else walk()
    for name, *span in [
        ("trot", 2, FASTER_AT),
        ("faster trot", FASTER_AT + 1, PUSH_AT),
        ("after the push", PUSH_AT + 1, SWITCH_AT),
        ("walk", SWITCH_AT + 2, END),
        ("in all", 0, END),
    ]:
        print(f"{name:<15}{mean_speed(track, *span):.2f} m/s")
    print(f"The trunk stayed above {track[:, 3].min():.2f} m, and within {track[:, 4].max():.0f}°.")
