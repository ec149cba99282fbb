"""The libraries that an install may lack, and how to install them."""

import importlib
import importlib.metadata
import importlib.util
from collections.abc import Iterable
from types import ModuleType

from assets.base.errors import InputError

PLACO_VERSION = "0.13.0"
EXTRAS = {
    "realman": ("Robotic_Arm",),
    "xr": ("xrobotoolkit_sdk",),
    "webxr": ("websockets", "cryptography"),
    "gello": ("dynamixel_sdk",),
    "view": ("viser", "mjviser"),
    "learn": ("av", "pyarrow", "websockets", "msgpack"),
    "ros": ("rosbags",),
    "ray": ("ray",),
    "fr3": ("franky", "franky_sim"),
}


def install_line(*extras: str) -> str:
    return f'in the project\'s folder run: pip install ".[{",".join(extras)}]"'


def absent(extras: Iterable[str]) -> list[str]:
    """Found without importing anything."""
    return [extra for extra in extras if not all(map(importlib.util.find_spec, EXTRAS[extra]))]


def missing_extras(*extras: str) -> list[str]:
    """The problem and its remedy, if there is one."""
    lacking = absent(dict.fromkeys(extras))
    return [f"libraries for {', '.join(lacking)} are not installed; {install_line(*lacking)}"] if lacking else []


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or give its install line."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed; {install_line(extra)}") from error


def wrong_placo() -> list[str]:
    found = importlib.metadata.version("placo")
    return [f"Placo is {found}; run: pip install placo=={PLACO_VERSION}"] if found != PLACO_VERSION else []
