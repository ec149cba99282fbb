"""Whether the libraries load."""

import importlib
import platform
from importlib.metadata import version

from assets.base import extras
from hw.real_arm import Finding

_REINSTALL = "in the project's folder run: pip install --force-reinstall ."


def _library(name: str) -> Finding:
    try:
        importlib.import_module(name)
    except ImportError as error:
        return Finding("fail", f"{name} does not load: {error}", _REINSTALL)
    if name == "placo" and (problems := extras.wrong_placo()):
        return Finding.failure(problems[0])
    return Finding("ok", f"{name} {version(name)}")


def check_install() -> list[Finding]:
    findings = [Finding("ok", f"Python {platform.python_version()}"), *map(_library, ("placo", "mujoco", "gymnasium"))]
    absent = extras.absent(extras.EXTRAS)
    if present := [extra for extra in extras.EXTRAS if extra not in absent]:
        findings.append(Finding("ok", f"extras: {', '.join(present)}"))
    if absent:
        fix = f"for those that you need, {extras.install_line(*absent)}"
        findings.append(Finding("warn", f"extras not installed: {', '.join(absent)}", fix))
    return findings
