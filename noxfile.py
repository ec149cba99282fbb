"""Checks, reports and benchmarks. Arguments after `--` go to the session's command."""

from pathlib import Path

import nox

ROOT = Path(__file__).parent
nox.options.default_venv_backend = "venv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "acceptance"]
AREAS = sorted(path.stem.removeprefix("bench_") for path in ROOT.glob("experiments/bench_*"))
AREAS.remove("ros2")  # It is part of `interop`.

PINNED = ("-c", "constraints.txt")
# The last LeRobot that reads v2.1. It fails with a newer PyAV.
LEROBOT_V21 = ("lerobot==0.3.3", "torch==2.7.1", "av==15.1.0", "h5py")
# A community's wheels of Jazzy; Humble has none. The WebSocket library is the version of Ubuntu 22.04.
RCLPY = (
    *(f"ros-jazzy-{name}" for name in ("rclpy==7.1.6", "rmw-fastrtps-cpp==8.4.3", "sensor-msgs", "geometry-msgs")),
    "websocket-client==1.2.3",
)
OTHER_ENVS = {"robosuite": ("robosuite==1.5.2", "mujoco==3.3.7"), "aloha": ("gym-aloha==0.1.5",)}


def _module(session: nox.Session, extra: str, module: str, *default_args: str) -> None:
    session.install(*PINNED, "-e", f".[{extra}]" if extra else ".")
    session.run("python", "-m", module, *(session.posargs or default_args))


def _own_python(session: nox.Session, name: str, *requirements: str, python: str) -> str:
    folder = Path(session.create_tmp()).absolute() / name
    session.run("uv", "venv", "--allow-existing", "--no-python-downloads", "--python", python, folder)
    session.run("uv", "pip", "install", "--python", folder, *requirements)
    return str(folder / "bin" / "python")


def _isolated(session: nox.Session, line: str, env: dict[str, str] | None = None) -> None:
    """For software that probes the network: in a namespace that has nothing but loopback."""
    inside = f"ip link set lo up && {line}"
    session.run("unshare", "--net", "--map-root-user", "sh", "-c", inside, env=env, external=True)


@nox.session
def lint(session: nox.Session) -> None:
    """Ruff on all code, strict mypy on the source, and the import layers."""
    session.install(*PINNED, "-e", ".[dev]")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def acceptance(session: nox.Session) -> None:
    """5 mm and 2 degrees, half a second after the target stops."""
    _module(session, "", "experiments.acceptance", "--rig", "default")


@nox.session
def report(session: nox.Session) -> None:
    """The IK comparison on the bundled tomato-picking scenario."""
    _module(session, "", "experiments.ik_comparison", "tomato_pick")


@nox.session
def bench(session: nox.Session) -> None:
    """Tracking beside the peers, on ../shared/motions if it is there and otherwise on bundled motions."""
    motions = ROOT.parent / "shared" / "motions"
    _module(session, "peers", "experiments.benchmark", *(["--motions", str(motions)] if motions.is_dir() else []))


@nox.session
@nox.parametrize(
    "area",
    [nox.param(area, id=area) for area in AREAS],
)
def timing(session: nox.Session, area: str) -> None:
    """One area's benchmark. Run it on an idle machine."""
    _module(session, "dev", f"experiments.bench_{area}")


@nox.session
def soak(session: nox.Session) -> None:
    """A million cycles of hostile targets and actions."""
    _module(session, "", "experiments.soak")


@nox.session
def safety(session: nox.Session) -> None:
    """Full branch coverage of the safety code, and a failing test for each check that is removed."""
    _module(session, "dev", "tests.mutation")


@nox.session
def fuzz(session: nox.Session) -> None:
    """Ten minutes of guided fuzzing for each of our parsers, or for those that are named."""
    session.install("atheris==3.1.0")
    _module(session, "dev", "tests.fuzz")


@nox.session(reuse_venv=False)
@nox.parametrize("source", ["wheel", "git"], ids=["wheel", "git"])
def installs(session: nox.Session, source: str) -> None:
    """An installed copy runs from a folder that has data folders named like our packages."""
    folder = Path(session.create_tmp()).absolute()
    if source == "wheel":
        session.run("python", "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", str(folder), ".")
        session.install(*map(str, folder.glob("*.whl")))
    else:
        session.install(f"git+{ROOT.absolute().as_uri()}")
    for name in ("assets", "scenarios"):
        (folder / name).mkdir()
    (folder / "scenarios" / "mine.yaml").write_text("steps: [move: {by_m: [0.02, 0, 0], seconds: 1}]")
    session.chdir(folder)
    session.run("python", "-m", "twin.run", "--arm", "left")
    session.run("twin", "run", "--scenario", "scenarios/mine.yaml", "--record", "takes")
    session.run("twin", "doctor", "--init")
    session.run("twin", "ik_comparison", "takes/episode_0.hdf5", "--out", "report")


@nox.session(python="3.13")  # LeRobot's commands do not start on 3.14.
def learn(session: nox.Session) -> None:
    """LeRobot's ACT, trained on multiplied takes beside this package. It needs an hour."""
    session.install("-e", ".[learn,realman,gello]", "lerobot[training]==0.7.1")
    session.run("python", "-m", "experiments.learn_act", *session.posargs)


@nox.session
def envs(session: nox.Session) -> None:
    """The env's speed beside robosuite and gym-aloha, each in its own venv of Python 3.12."""
    session.install(*PINNED, "-e", ".[learn]", "uv")
    pythons = [(f"--{name}", _own_python(session, name, *each, python="3.12")) for name, each in OTHER_ENVS.items()]
    session.run("python", "-m", "experiments.bench_env", *(word for pair in pythons for word in pair), *session.posargs)


@nox.session
def ray(session: nox.Session) -> None:
    """A real cluster of two nodes, in a network namespace that has nothing but loopback. It needs iproute2."""
    session.install(*PINNED, "-e", ".[dev,ray]")
    _isolated(session, "python -m pytest tests/interop/check_ray.py")


@nox.session
def interop(session: nox.Session) -> None:
    """The real LeRobot, openpi client and rclpy, each in its own venv. It needs iproute2, and the Pythons that they
    run on.
    """
    session.install(*PINNED, "-e", ".[dev]", "uv")  # uv links files, so torch takes its 6 GB once.
    plugin = ("-e", ".[learn,realman,xr,gello]", "-e", "twin/bridges/lerobot")
    pythons = {
        "LEROBOT_V21": _own_python(session, "LEROBOT_V21", *LEROBOT_V21, python="3.12"),
        "OPENPI": _own_python(session, "OPENPI", "openpi-client==0.1.2", "typing_extensions", python="3.12"),
        "LEROBOT_V3": _own_python(session, "LEROBOT_V3", *plugin, python="3.13"),
        "ROS2": _own_python(session, "ROS2", *RCLPY, python="3.10"),
    }
    checks = [f"tests/interop/check_{name}.py" for name in ("lerobot", "lerobot_plugin", "openpi")]
    session.run("pytest", *checks, env=pythons)
    _isolated(session, "python -m pytest tests/interop/check_ros2.py && python -m experiments.bench_ros2", pythons)
    session.run("python", "-m", "experiments.bench_record", "--parts", "writer", "--lerobot", pythons["LEROBOT_V3"])
