"""Clears a controller's errors, once a person has seen them."""

import contextlib

from hw.realman import checks
from hw.realman.link import Link


def clear_shown_errors(host: str, timeout_s: float, shown: str) -> None:
    """An error that `shown` does not name stays. The power and disabled joints are left to the teach pendant."""
    with contextlib.closing(Link(host, timeout_s)) as link, link.patient():
        joints, system = checks.joint_errors(link), checks.system_errors(link)
        if joints and str(joints) in shown:
            for joint, flag in enumerate(link.call("get_joint_err_flag")["err_flag"], 1):
                if flag:
                    link.call("set_joint_clear_err", joint)
        if system and str(system) in shown:
            link.call("clear_system_err")
