"""Options of the Franka driver."""

from typing import Annotated, Literal

from pydantic import Field

from assets.base.schema import Positive, Section


class FrankySettings(Section):
    motion: Literal["position", "impedance"] | None = None  # Unset: impedance for a leader arm, otherwise position.
    # The share of the arm's speed, acceleration and jerk that a position motion may use.
    dynamics_factor: Annotated[Positive, Field(le=1)] = 0.1
    # Contact above these sets off the arm's reflex. franky writes them whenever it connects.
    reflex_torque_nm: Annotated[Positive, Field(le=100)] = 20.0
    reflex_force_n: Annotated[Positive, Field(le=100)] = 30.0
    require_realtime: bool = True  # Refuse a computer without a real-time kernel. A server on loopback needs none.
    hand: bool = True  # The tool is a Franka Hand.
    hand_speed_m_s: Annotated[Positive, Field(le=0.1)] = 0.1
