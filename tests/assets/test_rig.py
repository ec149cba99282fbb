from pathlib import Path

import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from assets.servo import SERVO_PRESETS


def rig_from(text, encoding="utf-8"):
    Path("site.yaml").write_bytes(text.encode(encoding))
    return load_rig("site.yaml")


def test_the_default_rig_has_the_specified_tools_and_limits():
    rig = load_rig()
    left, right = rig.arm("left"), rig.arm("right")
    assert (left.tool.name, left.tool.tcp[2], right.tool.name, right.tool.tcp[2]) == ("minisci", 0.19, "omnipic", 0.16)
    assert (rig.rate_hz, rig.command_timeout_s, left.start_deg[2], right.start_deg[2]) == (90, 0.12, 89.57, -89.57)
    assert right.host is None
    assert not rig.stated("arms.right.mount")


def test_a_file_states_only_what_differs():
    rig = rig_from("arms:\n  right:\n    tool: {mass_kg: 1e0}\n    servo: slow\n  left:\n    tool: omnipic\n")
    right = rig.arm("right")
    assert (right.tool.mass_kg, right.tool.tcp[2], right.servo_preset) == (1.0, 0.16, "slow")
    assert (right.servo, right.simulated_servo(None)) == (None, SERVO_PRESETS["slow"])
    assert rig.arm("left").tool == load_rig().arm("right").tool
    assert rig.stated("arms.right.tool.mass_kg")
    assert not rig.stated("arms.left.tool.mass_kg")


def test_a_local_rig_is_used_and_announced(caplog):
    Path("rig.yaml").write_text("rate_hz: 100\narms: {left: absent}")
    rig = load_rig()
    assert (rig.rate_hz, list(rig.arms)) == (100, ["right"])
    assert "rig.yaml" in caplog.text


def test_a_calibration_is_found_beside_the_rig(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/servo.yaml").write_text("delay_s: 0.05\nlag_s: [0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.2]")
    (tmp_path / "site/rig.yaml").write_text("arms: {right: {servo: servo.yaml}}")
    assert load_rig("site/rig.yaml").arm("right").servo.lag_s[6] == 0.2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_reads_like_a_clean_one(encoding):
    rig = rig_from("# 右臂\r\narms:\r\n  right:\r\n    start_deg: [045, 0, 0, 90, 0, 0, 0]\r\n", encoding)
    assert rig.arm("right").start_deg[0] == 45


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rate_hs: 90", "rate_hs: unknown key; did you mean 'rate_hz'"),
        ("arms: {rigth: {}}", "arms.rigth: unknown key; did you mean 'right'"),
        ("arms: {right: {limits: {speed_deg: 9}}}", "arms.right.limits.speed_deg: .* 'speed_deg_s'"),
        ("arms: {right: {tool: omnipick}}", "did you mean 'omnipic'"),
        ("arms: {right: {servo: fats}}", "did you mean 'fast'"),
        ("arms: {right: {servo: {delay_s: 28, lag_s: 14}}}", "delay_s: .* seconds"),
        ("arms: {right: {tool: {tcp: [0, 0, 160, 0, 0, 0, 1]}}}", "tool.tcp: .* metres"),
        ("arms: {right: {mount: [0, 0, 0, 0, 0, 0, 0]}}", "mount: has a quaternion of length 0"),
        ("arms: {right: {start_deg: [0, 0, 0]}}", "start_deg has 3 values; give 7"),
        ("arms: {right: {start_deg: [0, 170, 0, 0, 0, 0, 0]}}", "start_deg: joint_2 is 170"),
        ("arms: {right: {limits: {speed_deg_s: 0}}}", "above zero"),
        ("arms: {right: {limits: {upper_deg: [-179, 9, 9, 9, 9, 9, 9]}}}", "leaves a joint no range"),
        ("arms: {right: {workspace: {min_m: [1, 0, 0]}}}", "min_m is not below max_m"),
        ("arms: {right: {speed_scale: yes}}", "speed_scale: is a yes/no value"),
        ("arms:\n  left:\n", "arms.left: is empty"),
        ("arms: 3", "arms: is 3"),
        ("rate_hz: .nan", "rate_hz: .* finite"),
        ("command_timeout_s: 0,12", "command_timeout_s: is '0,12'"),
        ("rate_hz: 90\nrate_hz: 60", "line 2: 'rate_hz' appears twice"),
        ("arms:\n\tright: {}", "line 2"),
        ("rate_hz: !!bool x", "quotes"),
        ("arms: {right: {servo: ~cal.yaml}}", "no preset or calibration file"),
        ("rate_hz:90", "space after each colon"),
        ("extends: fr4", "extends"),
        pytest.param("a: " + "[" * 25 + "]" * 25, "nested over 20", id="deep"),
        pytest.param("#" * 1_000_001, "larger than", id="large"),
        pytest.param(BOMB, "aliases", id="bomb"),
        ("a: &a [*a]", "aliases"),
    ],
)
def test_a_bad_rig_gets_one_line_with_file_field_and_remedy(text, message):
    with pytest.raises(InputError, match=message) as caught:
        rig_from(text)
    assert str(caught.value).startswith("site.yaml: ")
    assert "\n" not in str(caught.value)
