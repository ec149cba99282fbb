"""Emulated devices and a stand-in policy, on loopback or a pty."""

from collections.abc import Sequence

from twin.shell.cli import dispatch

DEVICES = ("realman", "franky", "xr", "gello", "policy")
MAX_FAULT_S = 86_400


def main(argv: Sequence[str] | None = None) -> int:
    return dispatch({name: f"twin.serve.{name}" for name in DEVICES}, "twin serve", argv)
