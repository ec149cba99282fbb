"""Where a robot's flange is. Its variants have a sensor or a camera there, which moves the flange further out."""

import dataclasses
import functools
import xml.etree.ElementTree as ET
from typing import TYPE_CHECKING

import numpy as np

from assets.base.libraries import pin
from assets.base.poses import from_matrix
from assets.base.schema import Array
from assets.urdf.chain import Chain
from assets.urdf.shapes import Part, Shape

if TYPE_CHECKING:
    from assets.robot import Robot

SPACER_RADIUS_M = 0.029  # Of the plain cylinder that is drawn for the sensor.
SAME_LENGTH_M = 1e-4


def _frames(chain: Chain, joints_rad: Array) -> tuple[Array, Array]:
    """The 4 x 4 frames of the last joint but one, and of the flange."""
    model = pin.buildModelFromXML(chain.bare_xml)
    data = model.createData()
    pin.framesForwardKinematics(model, data, joints_rad)
    return data.oMi[model.njoints - 2].homogeneous, data.oMf[model.getFrameId(chain.flange, pin.BODY)].homogeneous


def flange_pose(robot: "Robot", joints_rad: Array) -> Array:
    """In the base frame. For single checks: it builds the model anew."""
    return from_matrix(_frames(robot.chain, joints_rad)[1])


def _numbers(origin: ET.Element, key: str) -> Array:
    return np.array(origin.get(key, "0 0 0").split(), float)


def _moved_out(urdf_xml: str, flange_link: str, shift_m: float) -> str:
    root = ET.fromstring(urdf_xml)
    joint = next(each for each in root.findall("joint") if each.findall("child")[0].get("link") == flange_link)
    origin = (joint.findall("origin") or [ET.SubElement(joint, "origin")])[0]
    position_m = _numbers(origin, "xyz") + shift_m * pin.rpy.rpyToMatrix(_numbers(origin, "rpy"))[:, 2]
    origin.set("xyz", " ".join(map(str, position_m)))
    return ET.tostring(root, "unicode")


def _shift(by_m: Array) -> Array:
    pose = np.eye(4)
    pose[:3, 3] = by_m
    return pose


def _parts_moved_out(chain: Chain, shift_m: float) -> list[Part]:
    last, flange = len(chain.joints), chain.skeleton.flange
    outward = _shift(shift_m * flange[:3, 2])
    parts = [part.moved(outward) if part.link == last else part for part in chain.parts]
    if shift_m > 0:
        # The link's own shape moved out with the flange, so the gap is behind it.
        pose, size_m = flange @ _shift(np.array([0, 0, shift_m / 2 - SPACER_RADIUS_M])), [SPACER_RADIUS_M, shift_m]
        spacer = Shape(last, pose, "cylinder", np.array(size_m), (0.25, 0.27, 0.3, 1), "", chain.urdf)
        parts.append(Part("spacer", last, visual=[spacer], collision=[]))
    return parts


@functools.cache
def with_flange_at(chain: Chain, length_m: float) -> Chain:
    """The chain with its flange this far from the wrist's centre, whichever variant its URDF describes."""
    wrist, flange = _frames(chain, np.zeros(len(chain.lower_rad)))
    shift_m = length_m - float((flange - wrist)[:3, 3] @ flange[:3, 2])
    if abs(shift_m) < SAME_LENGTH_M:
        return chain
    return dataclasses.replace(
        chain,
        bare_xml=_moved_out(chain.bare_xml, chain.flange, shift_m),
        skeleton=chain.skeleton._replace(flange=_shift(shift_m * flange[:3, 2]) @ flange),
        parts=_parts_moved_out(chain, shift_m),
    )


def as_variant(robot: "Robot", variant: str) -> "Robot":
    """The robot with that variant's flange, and with capsules that reach it."""
    plain, fitted = (robot.model_copy(update={"variant": each}) for each in (None, variant))
    zero_rad = np.zeros(len(robot.joints))
    shift_m = flange_pose(fitted, zero_rad)[:3] - flange_pose(plain, zero_rad)[:3]
    moved = [
        capsule.model_copy(update={"end_m": tuple((capsule.end_m + shift_m).tolist())})
        if capsule.link == len(robot.joints)
        else capsule
        for capsule in robot.capsules
    ]
    return fitted.model_copy(update={"capsules": tuple(moved)})
