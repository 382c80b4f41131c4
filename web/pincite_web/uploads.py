"""Files that are dropped on the library: kept in the store's own folder, and indexed in the background."""

import re
import threading
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pincite_gateway.errors import PinciteError, StoreError
from pincite_indexer import readers
from pincite_indexer.files import UPLOADS
from pincite_indexer.progress import Advance
from pincite_web.site import Site


@dataclass
class Task:
    name: str
    total: int
    done: int = 0


class Uploads:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._folder = site.store.folder / UPLOADS
        self._lock = threading.Lock()
        self._runs = 0
        self.tasks: list[Task] = []
        self.error: str | None = None

    @property
    def busy(self) -> bool:
        return self._runs > 0

    def add(self, files: list[tuple[str, bytes]]) -> list[str]:
        """Returns the names of those that are of no type that can be read."""
        names = [(_safe(name), data) for name, data in files]
        if kept := [(name, data) for name, data in names if readers.can_read(name)]:
            with self._lock:
                for name, data in kept:
                    self._keep(name, data)
                self._runs += 1
            threading.Thread(target=self._index, daemon=True).start()
        return [name for name, _ in names if not readers.can_read(name)]

    def _keep(self, name: str, data: bytes) -> None:
        """Another file of the same name is never overwritten."""
        try:
            self._folder.mkdir(exist_ok=True)
            for number in count(1):
                file = self._folder / (name if number == 1 else f"{Path(name).stem} ({number}){Path(name).suffix}")
                if not file.exists():
                    draft = self._folder / ".arriving"
                    draft.write_bytes(data)
                    draft.replace(file)
                if file.read_bytes() == data:
                    return
        except OSError as error:
            raise StoreError(f"Cannot keep {name}: {error.strerror}. Check the store's disk.") from None

    def _index(self) -> None:
        try:
            self.error = None
            report = self._site.store.index(self._folder, spaces=self._site.spaces, progress=self._start)
            self.error = " ".join(report.waiting.values()) if report.without_vector else report.unsent
        except PinciteError as error:
            self.error = str(error)
        finally:
            with self._lock:
                self._runs -= 1
                self.tasks = self.tasks if self._runs else []

    def _start(self, name: str, total: int) -> Advance:
        self.tasks.append(task := Task(name, total))
        return lambda amount: setattr(task, "done", task.done + amount)


def _safe(name: str) -> str:
    """The last part of whatever path the browser sent, in a form that every file system takes."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1]).lstrip(". ").rstrip()
    stem = Path(name).stem.encode(errors="replace")[:180].decode(errors="ignore")
    reserved = re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?|~\$.*", stem)
    return "_" * bool(reserved) + stem + Path(name).suffix[:12]
