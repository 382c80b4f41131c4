"""Sets Pincite up in ./.venv, then runs it. It needs only the Python that .python-version names.

python run.py demo            any pincite command
python run.py test [ARGS]     the tests
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
VERSION = (ROOT / ".python-version").read_text().strip()
PLATFORMS = [
    "Linux with glibc 2.28 or later, on x86-64 or ARM64",
    "Windows on x86-64",
    "macOS 14 or later on Apple silicon",
]


def base_python() -> list[str]:
    """Any Python may run this file, but ONNX Runtime and Ray have no build for one that is newer than VERSION."""
    named = ["py", f"-{VERSION}"] if os.name == "nt" else [f"python{VERSION}"]
    if platform.python_version().startswith(f"{VERSION}."):
        return [sys.executable]
    if shutil.which(named[0]) and not subprocess.run([*named, "-V"], cwd=ROOT, capture_output=True).returncode:
        return named
    sys.exit(
        f"Pincite needs Python {VERSION}, the newest that ONNX Runtime has a build for, and this is "
        f"{platform.python_version()}. Install {VERSION} beside it, so that `{' '.join(named)}` runs, and try again."
    )


def install(extras: str) -> None:
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")))
    stamp = VENV / f"installed{extras}-{wanted.hexdigest()[:12]}"
    if not stamp.exists():
        python, record = base_python(), VENV / "pyvenv.cfg"
        print(f"Installing into {VENV}. This happens once.", file=sys.stderr)
        if not (PYTHON.exists() and f"version = {VERSION}." in record.read_text()):
            subprocess.check_call([*python, "-m", "venv", "--clear", str(VENV)], cwd=ROOT)
        pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        if subprocess.call([*pip, "-c", "constraints.txt", "-e", f".{extras}"], cwd=ROOT):
            sys.exit(failure())
        stamp.touch()


def failure() -> str:
    platforms = "".join(f"  - {each}\n" for each in PLATFORMS)
    return (
        "The installation failed; pip's reasons are above.\n"
        f"Pincite's dependencies have wheels (ready-built packages) for Python {VERSION} on:\n{platforms}"
        f"This is {platform.platform()}. If that is not listed, use a system that is. "
        "Pincite has been run on Linux x86-64 only."
    )


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["test"]:
        install("[dev]")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *arguments[1:]]
    else:
        install("")
        command = [str(PYTHON), "-P", "-m", "pincite", *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
