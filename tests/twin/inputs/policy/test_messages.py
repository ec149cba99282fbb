import numpy as np
import pytest

from assets.base.errors import InputError
from assets.rig_file import load_rig
from hw.openpi import PolicyError, pack, unpack
from twin.inputs.policy.messages import Messages

ORDER = [1, 3, 6, 7, 2, 4, 5]
STATE = np.arange(1.0, 9.0) / 128
IMAGES = {name: np.full((48, 64, 3), (shade, 2, 3), np.uint8) for name, shade in (("cam_high", 10), ("cam_wrist", 20))}


def messages(arms=1, **settings):
    rig = load_rig("default", {"policy": settings})
    return Messages(rig, [rig.arm("right")] * arms)


def test_the_default_request_has_openpis_keys():
    request = unpack(pack(messages().request(STATE, IMAGES, "摘番茄")))
    assert set(request) == {"observation/state", "observation/image", "observation/wrist_image", "prompt"}
    assert (request["observation/state"].dtype, request["prompt"]) == (np.float32, "摘番茄")
    np.testing.assert_array_equal(request["observation/wrist_image"], IMAGES["cam_wrist"])


def test_alohas_nested_channel_first_squares_are_settings():
    keys = {name: ["images", name] for name in IMAGES}
    ours = messages(state_key="state", image_keys=keys, image_layout="chw", image_size_px=32)
    request = unpack(pack(ours.request(STATE, IMAGES, "pick")))
    image = request["images"]["cam_high"]
    assert image.shape == (3, 32, 32)
    assert image[0, :, 0].tolist() == [0] * 4 + [10] * 24 + [0] * 4
    state, images, prompt = ours.read_request(request, ["cam_wrist"])
    assert (state.tolist(), images["cam_wrist"][16, 16].tolist(), prompt) == (STATE.tolist(), [20, 2, 3], "pick")


@pytest.mark.parametrize("order", [ORDER, [f"joint_{number}" for number in ORDER]])
def test_field_report_19_joints_are_mapped_by_name_both_ways(order):
    ours, theirs = messages(joint_order=order), [number / 128 for number in (*ORDER, 8)]
    request = ours.request(STATE, IMAGES, "")
    assert request["observation/state"].tolist() == theirs
    assert ours.read_reply({"actions": [theirs]}).tolist() == [STATE.tolist()]
    assert ours.read_request(request, [])[0].tolist() == STATE.tolist()
    assert ours.reply(STATE[np.newaxis])["actions"].tolist() == [theirs]


def test_each_of_two_arms_has_that_order():
    request = messages(arms=2, joint_order=ORDER).request(np.concatenate([STATE, 10 / 128 + STATE]), IMAGES, "")
    assert (128 * request["observation/state"]).tolist() == [1, 3, 6, 7, 2, 4, 5, 8, 11, 13, 16, 17, 12, 14, 15, 18]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"joint_order": [0, 4, 1, 5, 6, 2, 3]}, "number from 1"),
        ({"joint_order": [1, 1, 2, 3, 4, 5, 6]}, "once"),
        ({"joint_order": []}, "once"),
        ({"joint_order": ["joint1"]}, "did you mean 'joint_1'"),
        ({"state_key": "prompt"}, "used twice"),
        ({"state_key": ["prompt", "state"]}, "used twice"),
        ({"timeout_s": 0}, "policy.timeout_s"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        messages(**settings)


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        (np.zeros(8), "misshapen"),
        (np.zeros((0, 8)), "misshapen"),
        (np.zeros((50, 7)), "misshapen"),
        (np.zeros((1, 50, 8)), "misshapen"),
        (np.zeros((1001, 8)), "misshapen"),
        ([[0] * 8, [0] * 7], "misshapen"),
        ([["0"] * 8], "misshapen"),
        (None, "misshapen"),
        ([[0] * 8, [0] * 7 + [np.nan]], "not finite"),
        (np.full((50, 8), -np.inf), "not finite"),
        (np.full((50, 8), 1e300), "not radians"),
    ],
)
def test_a_bad_chunk_is_refused_whole(actions, cause):
    with pytest.raises(PolicyError, match=cause):
        messages().read_reply({"actions": actions})


def test_a_reply_must_hold_the_key_and_the_chased_row():
    with pytest.raises(PolicyError, match=r"no 'actions'.*'action'"):
        messages().read_reply({"action": np.zeros((50, 8))})
    with pytest.raises(PolicyError, match="not 11 to"):
        messages(mode="chase").read_reply({"actions": np.zeros((10, 8))})


@pytest.mark.parametrize(
    "change",
    [{"observation/state": np.zeros(7)}, {"observation/image": np.zeros((48, 64, 3))}, {"observation/image": 1}],
)
def test_a_bad_request_is_refused(change):
    with pytest.raises(PolicyError, match=r"send 8 values|uint8 RGB"):
        messages().read_request(messages().request(STATE, IMAGES, "") | change, ["cam_high"])


@pytest.mark.parametrize(("unit", "theirs"), [("m", 0.02), ("opening", 0.25), ("closure", 0.75)])
def test_the_gripper_is_in_the_policys_unit_both_ways(unit, theirs):
    ours, state = messages(gripper_unit=unit), np.append(STATE[:7], 0.02)
    request = ours.request(state, IMAGES, "")
    assert request["observation/state"][-1] == pytest.approx(theirs)
    assert ours.read_request(request, [])[0] == pytest.approx(state)
    assert ours.reply(state[np.newaxis])["actions"][0, -1] == pytest.approx(theirs)
    assert ours.read_reply({"actions": [[*STATE[:7], theirs]]})[0] == pytest.approx(state)


@pytest.mark.parametrize(
    ("unit", "row", "cause"),
    [
        ("m", [0, 25, 0, 80, 0, 75, 0, 0.08], "25 rad at joint_2.*not degrees"),
        ("m", [*STATE[:7], 1], "policy.gripper_unit"),
        ("closure", [*STATE[:7], 80], "policy.gripper_unit"),
        ("opening", [*STATE[:7], -1], "policy.gripper_unit"),
    ],
)
def test_one_row_in_another_unit_refuses_the_whole_chunk(unit, row, cause):
    with pytest.raises(PolicyError, match=cause):
        messages(gripper_unit=unit).read_reply({"actions": [STATE, row]})
