"""The examples of docs/extending.md, run by the installed console script from a user's own folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest

import twin
from assets.base.errors import InputError
from assets.rig_file import load_rig
from twin.plugins import Input, Request, Solution, Solver

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
EXAMPLES = {name: code for code, name in re.findall(r"```python\n(# (\w+\.py)\n.*?)```", PAGE, re.DOTALL)}


@pytest.fixture(autouse=True)
def _examples(_own_folder):
    for name, code in EXAMPLES.items():
        Path(name).write_text(code)


def installed(program, *arguments):
    clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    line = [Path(sys.executable).with_name(program), *arguments]
    return subprocess.run(line, env=clean, input="", capture_output=True, text=True, timeout=120, check=False)


def summary(*arguments):
    done = installed("twin", "run", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_each_example_is_under_40_lines():
    assert {name for name, code in EXAMPLES.items() if len(code.splitlines()) < 40} == {
        f"my_{part}.py" for part in ("script", "loop", "run", "solver", "input", "task")
    }


def test_the_solver():
    found = summary("--solver", "my_solver:Damped", "--scenario", "reach_hold", "--arm", "both")
    assert found["solver"] == "my_solver:Damped"
    for arm in found["arms"].values():
        assert (arm["failed_solves"], arm["position_rmse_mm"] < 12, arm["position_final_mm"] < 0.1) == (0, True, True)


def test_the_input_and_the_task():
    found = summary("--input", "my_input:Lower", "--task", "my_task:Touch", "--record", "takes")
    assert (found["success"], 1.7 < found["duration_s"] < 2) == (True, True)
    assert Path("takes/episode_0.hdf5").exists()


@pytest.mark.realtime
def test_the_loop():
    done = installed("python", "my_loop.py")
    assert done.returncode == 0, done.stderr
    moved_rad = float(re.search(r"'joint_1': ([\d.]+)", done.stdout)[1]) - load_rig().arm("right").start_rad[0]
    assert 0.05 < moved_rad < 0.16


def test_the_script_and_the_run_from_python():
    script, run = installed("python", "my_script.py"), installed("python", "my_run.py")
    assert (script.returncode, len(script.stdout.split("]")), run.stdout) == (0, 3, "True\n"), (
        script.stderr + run.stderr
    )


@pytest.mark.parametrize(
    ("file", "good", "bad", "options", "error"),
    [
        ("my_solver.py", "0.5 * step_rad", "0.5 * stp", ["--solver", "my_solver:Damped"], "NameError"),
        (
            "my_solver.py",
            "joints_rad = arms",
            "arms[self.arm].command_rad[0] = 1; _ = arms",
            ["--solver", "my_solver:Damped"],
            "read-only",
        ),
        ("my_input.py", "tick.t_s > 4", "tick.t_s > 0.1 and 1 / 0", ["--input", "my_input:Lower"], "ZeroDivisionError"),
        ("my_task.py", "site(self.site)", "site('nowhere')", ["--task", "my_task:Touch"], "KeyError"),
    ],
)
def test_a_mistake_stops_the_arm_and_shows_the_users_traceback(file, good, bad, options, error):
    Path(file).write_text(EXAMPLES[file].replace(good, bad))
    done = installed("twin", "run", "--json", *options)
    assert (done.returncode, len(json.loads(done.stdout)["stops"])) == (1, 1)
    assert re.search(rf'File "[^"]*{file}", line \d+', done.stderr)
    assert error in done.stderr.splitlines()[-1]


def test_a_mistake_on_import_shows_the_users_traceback():
    Path("my_solver.py").write_text("import numpyy")
    done = installed("twin", "run", "--solver", "my_solver:Damped")
    assert (done.returncode, 'my_solver.py", line 1' in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--solver", "my_solver:Dampd"], "did you mean 'Damped'"),
        (["--solver", "mine:Damped"], "no module 'mine'"),
        (["--solver", "my_solver.py:Damped"], "write lab:Mine"),
        (["--solver", "predictiv"], "did you mean 'predictive'"),
        (["--input", "my_solver:np"], "twin.plugins.Input"),
        (["--task", "tomatoe"], "did you mean 'tomato'"),
    ],
)
def test_a_wrong_name_gets_one_line(options, message):
    done = installed("twin", "run", *options)
    assert (done.returncode, len(done.stderr.splitlines()), message in done.stderr) == (2, 1, True), done.stderr


def test_a_result_of_the_wrong_form_is_a_mistake_and_no_failed_solve():
    class Bare(Solver):
        def solve(self, target_pose, arms):
            return arms["right"].command_rad

    class Misnamed(Input):
        def poll(self, tick):
            return {"rigth": Request(False)}

    assert "Bare.solve must return a Solution of 7 joints" in twin.drive(solver=Bare).ended_by
    assert "Misnamed.poll must return a Request for each of ['right']" in twin.drive(Misnamed()).ended_by


def test_two_arms_cannot_share_one_solver_object():
    class Still(Solver):
        def solve(self, target_pose, arms):
            return Solution(arms["right"].command_rad)

    with pytest.raises(InputError, match="give its class"):
        twin.drive(solver=Still(), arm="both")


def test_the_env_takes_a_task_class():
    names = {}
    exec(EXAMPLES["my_task.py"], names)
    env = gymnasium.make("envs:RM75-v0", task=names["Touch"])
    assert env.step(env.reset()[0])[2] is False
    assert env.unwrapped.arms.world.model.body("marker")


def test_a_rig_sets_the_default_solver_but_loads_no_code():
    Path("rig.yaml").write_text("solver: iterative")
    assert (twin.drive(duration=0.1).solver, twin.drive(duration=0.1, solver="predictive").solver) == (
        "iterative",
        "predictive",
    )
    Path("trap").mkdir()
    Path("trap/__init__.py").write_text("open('sprung', 'w')")
    for text in ("solver: trap:Solver", "arms: {right: {robot: {urdf: x.urdf, urdf_package: trap.inner}}}"):
        Path("rig.yaml").write_text(text)
        assert installed("python", "-m", "twin.run").returncode == 2
    assert not Path("sprung").exists()
    with pytest.raises(InputError, match="solver"):
        load_rig("default", {"solver": "my_solver:Damped"})


def test_no_optional_library_loads_before_it_is_needed():
    program = (
        "import sys, twin; from assets.base.extras import EXTRAS; twin.drive(duration=0.1); import twin.plugins;"
        "print([name for names in EXTRAS.values() for name in (*names, 'PIL', 'h5py') if name in sys.modules])"
    )
    assert installed("python", "-c", program).stdout == "[]\n"


@pytest.mark.parametrize("first", ["placo", "pinocchio"])
def test_a_program_may_load_our_libraries_first(first):
    program = f"import {first}, twin.run; raise SystemExit(twin.run.main(['--duration', '1']))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
