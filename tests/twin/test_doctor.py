import json
import re
import socket
from pathlib import Path

import pytest

from assets.rig_file import load_rig
from tests.gello import emulated_leader
from tests.realman import write_rig
from twin.doctor import command as doctor

pytest_plugins = ["tests.realman"]


@pytest.fixture
def examine(capsys):
    def run(*args):
        """The exit code, and each finding that failed. Whatever is not ok must come with a fix."""
        code = doctor.main(["--json", *args])
        run.findings = json.loads(capsys.readouterr().out)
        assert all(each["fix"] for each in run.findings if each["level"] != "ok")
        return code, [f"{each['text']}; {each['fix']}" for each in run.findings if each["level"] == "fail"]

    return run


def test_without_an_address_it_checks_install_and_rig(examine):
    write_rig(right={"workspace": {"max_m": [0.1, 0.1, 0.1]}})
    assert examine() == (0, [])
    assert {each["section"] for each in examine.findings} == {"Install", "Rig rig.yaml"}
    assert any("outside the workspace" in each["text"] for each in examine.findings)
    assert "no address" in examine("--backend", "realman")[1][0]


def test_init_writes_a_rig_that_states_nothing_and_overwrites_none():
    assert doctor.main(["--init"]) == 0
    assert not load_rig().stated("arms.right.mount")
    filled = re.sub(r"(?m)^# ", "", Path("rig.yaml").read_text()).replace("servo_right.yaml", "fast")
    Path("rig.yaml").write_text(filled)
    assert load_rig().arm("right").tool.gripper.driver == "omnipicker"
    assert doctor.main(["--init"]) == doctor.main(["--init", "--rig", "fr3"]) == 2
    assert Path("rig.yaml").read_text() == filled


@pytest.mark.realtime
def test_a_sound_arm_on_a_wall_passes_and_is_only_read(emulate, examine):
    write_rig(right={"mount": [0, -0.35, 0.8, 0.5, 0.5, 0.5, 0.5]})
    emulated = emulate(load_rig())
    emulated.controller.tool_frames["Arm_Tip"]["pose"] = [0, 0, 160_000, 0, 0, 0]
    assert examine("--host", emulated.host) == (0, [])
    texts = " ".join(each["text"] for each in examine.findings)
    assert all(part in texts for part in ("round trip", "UDP feedback", "flange pose", "the rig's tool"))
    assert not emulated.writes()


@pytest.mark.realtime
def test_it_catches_a_wrong_variant_a_wrong_tool_and_an_error(emulate, examine):
    write_rig()
    emulated = emulate(variant="ZF")
    emulated.controller.product = "RM75-BI"  # Only the kinematics give it away.
    emulated.controller.tool_frames["Arm_Tip"]["pose"] = [0, 0, 190_000, 0, 0, 0]
    emulated.controller.joint_errors[0] = 0x20
    code, (error, flange, tool) = examine("--host", emulated.host)
    assert code == 1
    assert "encoder" in error
    assert re.search(r"by (8\.9|9\.[01]) mm.*robot\.urdf", flange)
    assert re.search(r"by 30\.0 mm.*tool\.tcp", tool)


@pytest.mark.realtime
def test_it_catches_a_slow_link(emulate, examine):
    write_rig(0.03)
    emulated = emulate()
    emulated.server.late_s = 0.016
    emulated.inject("late")
    assert "stale feedback" in examine("--host", emulated.host)[1][0]


@pytest.mark.realtime
def test_it_checks_the_other_devices(examine):
    with emulated_leader(load_rig("default")) as leader, socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        code, failures = examine(
            "--input", "gello", "--device", leader.device, "--policy", f"ws://{address}", "--host", address
        )
    assert (code, len(failures)) == (1, 2)
    assert "refused" in failures[0] and "no policy server" in failures[1]
    assert any("8 servos answer" in each["text"] for each in examine.findings)
