"""How to talk to a policy server, and how to follow its chunks."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictInt

from assets.base.schema import NonNegative, Number, Positive, Section

# A key of the request. A list nests: [images, cam_high] is request["images"]["cam_high"].
Key = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, str) else value),
    Field(min_length=1, max_length=4),
]
Row = Annotated[StrictInt, Field(ge=0, le=1000)]


def default_close_m(stroke_m: float) -> float:
    """The width under which a policy's action closes the gripper."""
    return min(0.04, 0.8 * stroke_m)


class PolicySettings(Section):
    state_key: Key = ("observation/state",)
    # Camera name to key. These are the keys of openpi's LIBERO example.
    image_keys: dict[str, Key] = Field(
        default={"cam_high": ("observation/image",), "cam_wrist": ("observation/wrist_image",)}
    )
    prompt_key: Key = ("prompt",)
    actions_key: str = "actions"
    image_layout: Literal["hwc", "chw"] = "hwc"
    image_size_px: Annotated[StrictInt, Field(ge=16, le=1024)] | None = None  # Fit into a square, padded with black.
    joint_order: tuple[StrictInt | str, ...] | None = None  # Names, or numbers from 1. Unset: base to flange.

    rate_hz: Annotated[Positive, Field(le=30)] = 5.0
    timeout_s: Annotated[Positive, Field(le=10)] = 1.0
    warm_up_s: Annotated[Positive, Field(le=600)] = 30.0  # For the first reply, which may wait for a compiler.
    # In simulation, the simulated seconds that a reply takes. Null: the time that it really takes, as on a real arm.
    delay_s: Annotated[NonNegative, Field(le=10)] | None = 0.1

    mode: Literal["aligned", "chase"] = "aligned"
    fps: Annotated[Number, Field(ge=1, le=500)] = 30.0  # Of a chunk's rows.
    look_ahead_frames: Row = 10
    blend_s: Annotated[Positive, Field(le=2)] = 0.6  # Over which the gap between one chunk and the next is closed.
    catch_up_deg_s: Positive = 45.0  # How fast the arm joins a chunk that begins far from it.
    chase_row: Row = 10
    chase_dynamics: Annotated[Positive, Field(le=1)] = 0.1

    # The policy's gripper, in states and actions: a width, 0 closed to 1 open, or openpi's 0 open to 1 closed.
    gripper_unit: Literal["m", "opening", "closure"] = "m"
    # Unset: 0.04, or four fifths of the stroke of a tool that is narrower than 0.05.
    gripper_close_m: Annotated[Positive, Field(le=0.5)] | None = None
    gripper_hysteresis_m: Annotated[NonNegative, Field(le=0.1)] = 0.01

    def gripper_map(self, stroke_m: float) -> tuple[float, float]:
        """The width in metres that the policy's 0 stands for, and the metres per unit."""
        return {"m": (0.0, 1.0), "opening": (0.0, stroke_m), "closure": (stroke_m, -stroke_m)}[self.gripper_unit]
