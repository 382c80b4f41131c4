"""Keeps one worker process for a while after a short run, since starting one takes longer than reading a small file.

So uploads, saved files and `add_file` calls that come one after the other pay for only one start.
"""

import atexit
import os
import threading
from contextlib import suppress
from subprocess import Popen

KEPT_SECONDS = 10

type Worker = Popen[bytes]

_spares: dict[object, Worker] = {}  # Each is kept under the settings that it was started with.


def take(settings: object) -> Worker | None:
    worker = _spares.pop(settings, None)
    return worker if worker and worker.poll() is None else None


def keep(settings: object, worker: Worker) -> None:
    if _spares.setdefault(settings, worker) is not worker:
        end(worker)
        return
    timer = threading.Timer(KEPT_SECONDS, _release, [settings])
    timer.daemon = True
    timer.start()


def end(worker: Worker) -> None:
    with suppress(OSError), worker:  # Leaving this block closes the worker's pipes, which ends it.
        pass


def _release(settings: object) -> None:
    if worker := take(settings):
        worker.kill()  # A fork of this process may hold its pipes open.
        end(worker)


@atexit.register
def _release_all() -> None:
    for settings in list(_spares):
        _release(settings)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_spares.clear)
