"""Which optional libraries are installed, found without importing them."""

import importlib.util
from collections.abc import Iterable

EXTRAS = {
    "realman": ("Robotic_Arm",),
    "xr": ("xrobotoolkit_sdk",),
    "webxr": ("websockets", "cryptography"),
    "gello": ("dynamixel_sdk",),
    "view": ("viser", "mjviser"),
    "learn": ("av", "pyarrow", "websockets", "msgpack"),
    "fr3": ("franky", "franky_sim"),
}


def absent(extras: Iterable[str]) -> list[str]:
    return [extra for extra in extras if not all(map(importlib.util.find_spec, EXTRAS[extra]))]


def install_line(extras: Iterable[str]) -> str:
    return f'in the project\'s folder run: pip install ".[{",".join(extras)}]"'
