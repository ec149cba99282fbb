"""The oldest controller firmware that the vendor's SDK can read."""

import re

from hw.arm import ArmError
from hw.realman.link import Link

LEAST_FIRMWARE = (1, 6, 7)  # Of generation 3. Older ones report errors in fields that the SDK no longer knows.


def firmware_version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:3]))


def require_firmware(link: Link) -> None:
    """Generation 4 counts its versions anew. A version without numbers is left for the first query to judge."""
    if link.info["robot_controller_version"] != 3:
        return
    found = link.call("get_arm_software_info")["ctrl_info"]["version"]
    if () < firmware_version(found) < LEAST_FIRMWARE:
        least = ".".join(map(str, LEAST_FIRMWARE))
        raise ArmError(f"the controller's firmware is {found}, and the SDK needs {least} or later; have it updated")
