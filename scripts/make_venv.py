"""Make .venv with a Python that the pins in constraints.txt support, or say why there is none.

On Linux it also installs torch's CPU build, since PyPI's comes with gigabytes of GPU libraries.
Any Python from 3.8 on can run this, since it looks for a better one than itself.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = ("linux-x86_64", "linux-aarch64", "macosx-arm64", "win-amd64")
OLDEST = {"linux": (2, 28), "macosx": (14,)}  # of glibc, and of macOS
ADVICE = {
    "linux": "torch needs 64-bit Linux with glibc 2.28 or newer",
    "macosx": "torch needs an Apple silicon Mac, macOS 14 or newer, and an arm64 Python",
    "win": "Windows needs the x86-64 build of Python, even on an ARM processor",
}
VENV = Path(".venv")
VENV_PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))

CPU_INDEX = "https://download.pytorch.org/whl/cpu"
SOURCES = ("index-url", "extra-index-url", "no-index", "find-links")  # among pip's settings
OFF = ("", "0", "false", "no")

# Prints, say, "3.12 macosx-arm64 14.5". A free-threaded build is "3.14t".
DESCRIBE = """
import platform, sys, sysconfig
system, _, machine = sysconfig.get_platform().partition("-")
if system == "macosx":
    machine = platform.machine()  # a universal2 build runs as one or the other
print("%d.%d" % sys.version_info[:2] + "t" * bool(sysconfig.get_config_var("Py_GIL_DISABLED")))
print(system + "-" + machine, platform.mac_ver()[0] or platform.libc_ver()[1] or "0")
"""


def objection(version: str, platform: str, release: str) -> str:
    """Say why the pins don't install on a Python, or return "" if they do."""
    system = "win" if platform.startswith("win") else platform.partition("-")[0]
    too_old = tuple(map(int, release.split(".")[:2])) < OLDEST.get(system, ())
    if platform not in PLATFORMS or too_old:
        return ADVICE.get(system, "torch needs Linux, macOS or Windows")
    if version not in PYTHONS:
        return f"it is Python {version}, and the pins need {PYTHONS[0]} to {PYTHONS[-1]}"
    return ""


def examine(python: list[str]) -> str | None:
    """Return the objection to the Python that a command starts, or None if it starts none."""
    try:
        told = subprocess.run([*python, "-c", DESCRIBE], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return objection(*told.stdout.split())


def make_venv() -> str | None:
    """Make .venv unless there is one. Return what went wrong, if anything did."""
    if VENV.exists():
        reason = examine([VENV_PYTHON])
        if reason == "":
            return None
        return f"The .venv here won't do: {reason or 'it has no Python'}. Delete it and try again."
    others = [["py", f"-{v}"] if os.name == "nt" else [f"python{v}"] for v in PYTHONS]
    reasons = []
    for python in [[sys.executable], *others]:
        reason = examine(python)
        if reason == "":
            print(f"Making .venv with {' '.join(python)}", flush=True)
            if subprocess.run([*python, "-m", "venv", str(VENV)]).returncode == 0:
                return None
            shutil.rmtree(VENV, ignore_errors=True)  # or it would be taken for a finished one
            reason = "its venv module failed, as shown above"
        if reason:
            reasons.append(f"  {' '.join(python)}: {reason}.")
    advice = f"Install Python {PYTHONS[-2]} and try again, or see docs/install.md for other ways."
    return "\n".join(["Found no Python that the kit installs on.", *reasons, advice])


def own_source() -> str:
    """Name the setting by which the user has said where packages come from, or return ""."""
    if os.environ.get("IDSLAB_OFFLINE", "").strip().lower() not in OFF:
        return "IDSLAB_OFFLINE"
    # pip lists its environment variables and all its files, in lines such as global.no-index='1'.
    told = subprocess.run([VENV_PYTHON, "-m", "pip", "config", "list"], capture_output=True)
    for name, value in re.findall(r"\.([\w-]+)='?([^'\n]*)", told.stdout.decode(errors="replace")):
        if name in SOURCES and value.lower() not in OFF:
            return f"pip's {name}"
    return ""


def install_cpu_torch() -> None:
    """Install the pinned torch from its makers' index. Either build that is there already stays."""
    setting = own_source()
    if setting:
        print(f"Not looking for torch's CPU build at {CPU_INDEX}, since {setting} is set.")
        return
    # What torch needs comes later from the usual index, with the rest of the kit.
    torch = ["torch", "--no-deps", "--constraint", "constraints.txt", "--index-url", CPU_INDEX]
    quickly = ["--timeout", "10", "--retries", "0", "--disable-pip-version-check", "--no-input"]
    if subprocess.run([VENV_PYTHON, "-m", "pip", "install", *torch, *quickly]).returncode != 0:
        print(
            f"Couldn't get torch's CPU build from {CPU_INDEX}. Carrying on: the usual build works "
            "too, but comes with gigabytes of GPU libraries."
        )


def main() -> str | None:
    """Return what went wrong, if anything did."""
    problem = make_venv()
    if problem is None and sys.platform == "linux":
        install_cpu_torch()
    return problem


if __name__ == "__main__":
    sys.exit(main())
