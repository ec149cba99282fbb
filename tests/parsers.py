"""Each of our parsers as a function of bytes, with good inputs to start from. For the property tests and the fuzzer.

Whatever the bytes, a parser refuses them with an `InputError` or gives a sound result. It works in the current folder.
"""

import contextlib
import functools
import io
import json
import shutil
import warnings
from pathlib import Path

import numpy as np

from assets.base.errors import InputError
from assets.rig_file import bundled, load_rig
from envs.tasks.table import make_task
from tests import motion_files as files
from tests.assets.urdf import samples
from twin.calibrate.servo_trace import read_trace
from twin.scenario.files.kinds import read_motion_file
from twin.scenario.loader import bundled_scenarios, load_scenario
from twin.scenario.read_options import ReadOptions

RIG = files.RIG.model_copy(update={"rate_hz": 0.2})  # Hours of motion stay quick to resample.
OPTIONS = [
    ReadOptions(),
    ReadOptions(rate_hz=30),
    ReadOptions(time_unit="ms", length_unit="mm", angle_unit="deg", gripper_unit="closure"),
    ReadOptions(columns=files.HEADER),
    ReadOptions(columns="t=a,gripper=b", group="target"),
]
TIMES_S, POSES, JOINTS_RAD = files.TIMES_S[:4].round(3), files.POSES[:4].round(3), files.JOINTS_RAD[:4].round(3)


def _saved(name, data):
    Path(name).write_bytes(data)
    return Path(name)


def _check(motion):
    assert np.isfinite(motion.poses).all()
    assert np.allclose(np.linalg.norm(motion.poses[:, 3:], axis=1), 1)
    assert motion.gripper is None or not ((motion.gripper < 0) | (motion.gripper > 1)).any()
    assert motion.joints_rad is None or np.abs(motion.joints_rad).max() < 6.4


def _read(path, choices=OPTIONS):
    for options in choices:
        with contextlib.suppress(InputError):
            _check(read_motion_file(Path(path), RIG, "right", options).motion)
            return True
    return False


def _table(data):
    return _read(_saved("m.npy" if data.startswith(b"\x93") else "m.csv", data))


def _act(data):
    """The bytes describe the file's content, since its encoding is the library's matter. So too for LeRobot."""
    try:
        files.write_act("m.hdf5", *json.loads(data))
    except Exception:
        return False
    return _read("m.hdf5", OPTIONS[:2])


def _lerobot(data):
    try:
        files.write_lerobot("dataset", *json.loads(data))
    except Exception:
        return False
    return _read("dataset/data/chunk-000/file-000.parquet", [ReadOptions(), ReadOptions(episode=1)])


def _bag(data):
    suffix = ".bag" if data.startswith(b"#") else ".mcap"
    return _read(
        _saved(f"m{suffix}", data), [ReadOptions(topic="/tcp"), ReadOptions(topic="/joint_states")][len(data) % 2 :]
    )


def _scenario(data):
    _saved("m.csv", files.text("t,q1,q2,q3,q4,q5,q6,q7", TIMES_S, JOINTS_RAD).encode())
    _check(load_scenario(_saved("s.yaml", data), RIG, "right").motion)
    return True


def _rig(data):
    return bool(load_rig(_saved("r.yaml", data)).arms)


def _urdf(data):
    return bool(samples.rig_of(data).arms)


def _task(data):
    task = make_task(_saved("t.yaml", data), RIG, "right")
    return all(np.isfinite(box.size_m).all() for box in task.obstacles)


def _trace(data):
    return np.isfinite(read_trace(_saved("t.csv", data), "right", 2)[0]).all()


PARSERS = {
    "table": _table,
    "taught": _table,
    "act": _act,
    "lerobot": _lerobot,
    "bag": _bag,
    "scenario": _scenario,
    "rig": _rig,
    "urdf": _urdf,
    "task": _task,
    "trace": _trace,
}


def parse(name, data):
    """Whether the parser took it. A warning would be a second line on the user's screen, so it is an error here."""
    with warnings.catch_warnings(), contextlib.suppress(InputError):
        warnings.simplefilter("error", RuntimeWarning)
        return PARSERS[name](data)
    return False


def _bags():
    for name, file in (("seed.bag", "seed.bag"), ("mcap", "mcap/mcap.mcap")):
        files.write_bag(name, rows=3)
        yield Path(file).read_bytes()
    shutil.rmtree("mcap")
    Path("seed.bag").unlink()


@functools.cache
def seeds(name):
    array, state = io.BytesIO(), np.column_stack([JOINTS_RAD, [1, 1, 0, 0]]).tolist()
    np.save(array, np.degrees(JOINTS_RAD))
    names, ros = (
        [*files.JOINT_NAMES, "gripper"],
        [f"field.{kind}{n}" for kind in ("name", "position") for n in range(7)],
    )
    frames = {"observation.state": state, "action": state, "timestamp": TIMES_S.tolist(), "episode_index": [0, 0, 1, 1]}
    trace = "t,arm,q1,q2,cmd1,cmd2,feedback_age_ms\n0,right,1,2,,,3\n0.1,right,1,2,1,2,3\n0.1,left,1,2,1,2,3\n"
    found = {
        "table": [
            files.text(files.HEADER + ",gripper,arm", TIMES_S, POSES, [1, 1, 0, 0], ["right", "left"] * 2),
            files.text(
                "Title\nt;x;y;z;roll;pitch;yaw\ns;mm;mm;mm;°;°;°", TIMES_S, 300 * POSES[:, :6].round(1), delimiter=";"
            ),
            files.text("# a comment", TIMES_S, POSES, delimiter=" "),
            files.text("", np.degrees(JOINTS_RAD).round(1)),
            files.text("time," + ",".join(names[:7]), [f"2024-01-01 10:00:0{n}.5" for n in range(4)], JOINTS_RAD),
            files.text("sec,nanosec," + ",".join(names[:7]), [5, 5, 6, 6], [0, 5e8] * 2, JOINTS_RAD),
            files.text(",".join(["%time", *ros]), files.STAMPS_NS[:4], [names[:7]] * 4, JOINTS_RAD),
        ],
        "taught": ['{"file":7}\n{"name":"Folder"}\n' + files.taught(JOINTS_RAD), array.getvalue()],
        "act": [
            json.dumps([{"observations/qpos": state, "action": state}, {"names": names, "fps": 30, "source": "x"}])
        ],
        "lerobot": [
            json.dumps([frames, {"fps": 30, "features": {"observation.state": {"names": {"motors": names}}}}]),
            json.dumps([dict(zip(["t", *names[:7]], [TIMES_S.tolist(), *JOINTS_RAD.T.tolist()], strict=True)), {}]),
        ],
        "bag": _bags(),
        "scenario": [
            "motion: m.csv\nread: {rate_hz: 30, angle_unit: rad}\n",
            *(bundled_scenarios()[each].read_text() for each in ("demo", "fault_grip_release", "tomato_pick")),
        ],
        "rig": [
            Path(__file__).with_name("stored").joinpath("format_1/rig.yaml").read_text().replace("servo:", "# servo:"),
            "arms:\n  left: absent\n  right: &a {tool: {name: t, tcp: [0,0,.1,0,0,0,1]}, servo: slow, robot: rm75}\n"
            "collisions: {boxes: [{pose: [1,0,0,0,0,0,1], size_m: [1,1,1]}]}\npolicy: {joint_order: [1, joint_2]}\n",
        ],
        "urdf": [samples.robot(samples.rm75())],
        "task": [
            bundled("tasks")["cube"].read_text(),
            "extends: tomato\nvary: {light: 0.2, servo_scale: [1, 2], textures: true}\ntime_limit_s: 9\n",
        ],
        "trace": [trace],
    }[name]
    return [seed.encode() if isinstance(seed, str) else seed for seed in found]
