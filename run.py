"""Sets Pincite up in ./.venv, then runs it. It needs only Python, 3.11 to 3.14.

python run.py demo            any pincite command
python run.py test [ARGS]     the tests
"""

import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PLATFORMS = [
    "Linux with glibc 2.28 or later, on x86-64 or ARM64",
    "Windows on x86-64",
    "macOS 14 or later on Apple silicon",
    "macOS 14 or later on Intel, with Python 3.13 at most",
]


def install(extras: str) -> None:
    wanted = hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")))
    stamp = VENV / f"installed{extras}-{wanted.hexdigest()[:12]}"
    if not stamp.exists():
        print(f"Installing into {VENV}. This happens once.", file=sys.stderr)
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        if subprocess.call([*pip, "-c", "constraints.txt", "-e", f".{extras}"], cwd=ROOT):
            sys.exit(failure())
        stamp.touch()


def failure() -> str:
    platforms = "".join(f"  - {each}\n" for each in PLATFORMS)
    return (
        "The installation failed; pip's reasons are above.\n"
        f"Pincite's dependencies have wheels (ready-built packages) for Python 3.11 to 3.14 on:\n{platforms}"
        f"This is Python {platform.python_version()} on {platform.platform()}. If that is not listed, use a system "
        f"that is, or delete {VENV} and use another Python. Pincite has been run on Linux x86-64 only."
    )


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Pincite needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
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
