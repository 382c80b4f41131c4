"""A seeded walk through all that can happen to a store. After each step, searches must agree with a plain model.

For a long run: STEPS=5000 python run.py test tests/indexer/test_store_model.py --timeout 0
"""

import os
import random
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import pincite
from pincite_indexer.embedding.condensing import condense
from tests.helpers import can_mount, mounted

WALKS = 4
FILE_NAMES, FOLDER_NAMES = [f"{name}.txt" for name in "abcd"], ["x", "y", "z"]
WORDS = "walrus comet ladder pepper harbour violin glacier saddle lantern orchard ticket marble engine pillow canyon"


@dataclass(eq=False)
class Node:
    """A file or a folder. It stays the same node when it is renamed or edited."""

    text: str | None = None  # None for a folder.
    ignores: dict = field(default_factory=dict)  # The name that each of a folder's ignore files lists.


@dataclass
class Model:
    """What the store should know. A backup copies this."""

    roots: set
    removed: set = field(default_factory=set)
    documents: dict = field(default_factory=dict)
    uploads: dict = field(default_factory=dict)  # The uploads that have been indexed.

    def copy(self):
        return Model(*(each.copy() for each in vars(self).values()))


class World:
    def __init__(self, seed, stack):
        self.chance, self.count, self.texts = random.Random(seed), 0, []
        self.docs = Path("docs").absolute()
        # Without the right to mount, the drive is a second root, and an empty folder takes its place.
        self.is_real = can_mount()
        self.drive = self.docs / "usb" if self.is_real else Path("usb").absolute()
        self.tree, self.upload_files, self.backup = {self.docs: Node(), self.drive: Node()}, {}, None
        self.model = Model({self.docs} if self.is_real else {self.docs, self.drive})
        self.mount, self.is_mounted = stack.enter_context(ExitStack()), False
        for folder in (self.docs, self.drive, Path("device")):
            folder.mkdir()
        self.store = pincite.open("store0")
        stack.callback(lambda: self.store.close())
        self.toggle_drive()
        self.store.index(*self.model.roots)

    def new_text(self):
        self.count += 1
        words = [*self.chance.sample(WORDS.split(), 2), *(f"{self.count}w{number}" for number in range(12))]
        self.texts.append(" ".join(["note", *words]))
        return self.texts[-1]

    def is_reachable(self, path):
        return self.is_mounted or not path.is_relative_to(self.drive)

    def pick(self, *, folder, tops=False, where=lambda path: True):
        paths = [path for path, node in self.tree.items() if (node.text is None) == folder and self.is_reachable(path)]
        paths = [path for path in paths if where(path) and (tops or path not in (self.docs, self.drive))]
        return self.chance.choice(paths) if paths else None

    def free_path(self, names, outside=None):
        parent = self.pick(folder=True, tops=True, where=lambda path: not (outside and path.is_relative_to(outside)))
        path = parent / self.chance.choice(names)
        return None if path in self.tree or len(path.parts) > len(self.docs.parts) + 3 else path

    def below(self, top, paths):
        return [path for path in paths if path.is_relative_to(top)]

    # The steps.

    def create(self):
        if path := self.free_path(FILE_NAMES):
            self.tree[path] = Node(self.new_text())
            path.write_text(self.tree[path].text)

    def make_folder(self):
        if path := self.free_path(FOLDER_NAMES):
            self.tree[path] = Node()
            path.mkdir()

    def edit(self):
        """In place, and with the modification time put back."""
        if path := self.pick(folder=False):
            stat, self.tree[path].text = path.stat(), self.new_text().ljust(len(self.tree[path].text), "s")
            path.write_text(self.tree[path].text)
            os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    def save_as_editors_do(self):
        self.sync()
        if path := self.pick(folder=False, where=self.wanted(despite_removal=True).__contains__):
            self.tree[path].text += f" more{self.chance.randrange(10**6)}"
            (draft := path.with_name(".draft")).write_text(self.tree[path].text)
            draft.replace(path)
            self.sync()
            self.backup = None  # Its tombstones have not seen the file that replaced the one they knew.

    def rename(self):
        is_folder = self.chance.random() < 0.5
        old = self.pick(folder=is_folder)
        new = old and self.free_path(FOLDER_NAMES if is_folder else FILE_NAMES, outside=old)
        if new and old.is_relative_to(self.drive) == new.is_relative_to(self.drive):
            if is_folder:
                self.sync()  # A new folder in the place of a removed one is taken for it, until a sync has run.
            old.rename(new)
            self.tree |= {new / path.relative_to(old): self.tree.pop(path) for path in self.below(old, self.tree)}
            self.after_folder_change(is_folder)

    def delete(self):
        if path := self.pick(folder=self.chance.random() < 0.2):
            is_folder = self.tree[path].text is None
            shutil.rmtree(path) if is_folder else path.unlink()
            for each in self.below(path, self.tree):
                del self.tree[each]
            self.after_folder_change(is_folder)

    def after_folder_change(self, is_folder):
        if is_folder:
            self.sync()
            self.backup = None

    def ignore(self):
        folder, name = self.pick(folder=True, tops=True), self.chance.choice([".gitignore", ".pinciteignore"])
        self.tree[folder].ignores[name] = self.chance.choice([*FILE_NAMES, *FOLDER_NAMES, *[""] * 7])
        (folder / name).write_text(self.tree[folder].ignores[name])

    def remove(self):
        self.sync()
        path = self.pick(folder=self.chance.random() < 0.25, where=lambda path: self.below(path, self.model.documents))
        if path:
            gone = self.below(path, self.model.documents)
            assert self.store.remove(path) == len(gone)
            self.model.removed.add(self.tree[path])
            self.model.roots -= set(self.below(path, self.model.roots))
            for each in gone:
                del self.model.documents[each]

    def name_again(self):
        def is_removed(path):
            return self.tree[path] in self.model.removed and not self.is_ignored(path, path)

        if path := self.pick(folder=self.chance.random() < 0.4, where=is_removed):
            self.sync()
            self.store.index(path)
            self.model.removed.remove(self.tree[path])
            self.model.roots.add(path)
            self.sync()

    def upload(self):
        if (name := self.chance.choice(FILE_NAMES)) not in self.upload_files:
            self.upload_files[name] = self.new_text()
            self.store.keep_upload(name, self.upload_files[name].encode())
            if self.chance.random() < 0.7:  # Otherwise the server was stopped first.
                self.store.resume()
                self.model.uploads = dict(self.upload_files)

    def remove_upload(self):
        if self.model.uploads:
            self.store.remove(self.store.folder / "uploads" / (name := self.chance.choice([*self.model.uploads])))
            del self.model.uploads[name]
            self.upload_files.pop(name, None)

    def toggle_drive(self):
        if not self.is_mounted and self.is_real:
            self.mount.enter_context(mounted("device", self.drive))
        elif not self.is_mounted:
            shutil.rmtree(self.drive)
            Path("device").rename(self.drive)
        else:
            self.sync()
            if not self.below(self.drive, self.model.documents):
                return
            self.mount.close() if self.is_real else self.drive.rename("device")
            self.drive.mkdir(exist_ok=True)
            self.backup = None
        self.is_mounted = not self.is_mounted

    def back_up(self):
        shutil.rmtree("backup", ignore_errors=True)
        self.store.backup("backup")
        self.backup = self.model.copy(), dict(self.upload_files)

    def restore(self):
        """Either the catalog alone, under indexes that are ahead of it, or the whole folder."""
        if self.backup:
            self.store.close()
            self.model = self.backup[0].copy()
            if self.chance.random() < 0.6:
                shutil.copy("backup/catalog.sqlite", self.store.folder)
            else:
                shutil.rmtree(self.store.folder)
                shutil.copytree("backup", self.store.folder)
                self.upload_files = dict(self.backup[1])
            self.store = pincite.open(self.store.folder)
            if self.chance.random() < 0.5:  # So that a run, and not a search, is the first to meet the indexes.
                self.create()
                self.sync()

    def move(self):
        self.store.close()
        self.count += 1
        self.store = pincite.open(self.store.folder.rename(f"store{self.count}"))

    def sync(self):
        report = self.store.index(*self.chance.choice([[], [], sorted(self.model.roots & {self.docs, self.drive})]))
        self.store.resume()
        assert set(report.failed) <= {
            str(path) for path in [self.drive, *self.model.roots] if not self.is_reachable(path)
        }
        kept = {path: text for path, text in self.model.documents.items() if not self.is_reachable(path)}
        self.model.roots = {root for root in self.model.roots if root in self.tree or not self.is_reachable(root)}
        self.model.documents, self.model.uploads = kept | self.wanted(), dict(self.upload_files)

    # What should be there.

    def is_ignored(self, path, root):
        def counts(name, folder, listed):
            if name == ".pinciteignore":
                return listed in path.relative_to(folder).parts
            return listed in path.relative_to(max(folder, root)).parts  # Git's rules never keep out a root itself.

        folders = [folder for folder in path.parents if folder in self.tree]
        return any(counts(name, each, listed) for each in folders for name, listed in self.tree[each].ignores.items())

    def wanted(self, *, despite_removal=False):
        def is_removed(path, root):
            steps = self.below(root, path.parents if despite_removal else [path, *path.parents])
            return any(self.tree[each] in self.model.removed for each in steps)

        return {
            path: self.tree[path].text
            for root in self.model.roots
            for path in self.below(root, self.tree)
            if self.tree[path].text and self.is_reachable(path)
            if not (self.is_ignored(path, root) or is_removed(path, root))
        }

    def check(self):
        uploads = {self.store.folder / "uploads" / name: text for name, text in self.model.uploads.items()}
        expected = sorted((str(path), text) for path, text in (self.model.documents | uploads).items())
        query = self.chance.choice(self.texts[-20:] or ["note"])
        by_keyword, by_vector = (self.store.search(query, mode=mode, k=1000).hits for mode in ("keyword", "vector"))
        assert sorted((hit.path, hit.text) for hit in by_keyword) == expected
        assert sorted((hit.path, hit.text) for hit in by_vector) == expected
        for hit in by_vector[:3]:  # Each hit's vector is that of its own text.
            ours, its = self.store.gateway.embed_documents("minilm", [query, condense(hit.text)]).matrix
            assert hit.score == pytest.approx(ours @ its, abs=1e-4)


# How often each step is taken.
STEPS = {
    "create": 10, "sync": 6, "edit": 3, "rename": 4, "delete": 3, "remove": 3, "make_folder": 2, "ignore": 2,
    "name_again": 2, "save_as_editors_do": 1, "upload": 1, "remove_upload": 1, "toggle_drive": 1,
    "back_up": 2, "restore": 2, "move": 1,
}  # fmt: skip


@pytest.mark.parametrize("seed", range(WALKS))
def test_searches_agree_with_the_model_after_each_step(seed, caplog):
    caplog.set_level("ERROR")  # An absent drive is warned of at every sync.
    with ExitStack() as stack:
        world = World(seed, stack)
        for number in range(int(os.environ.get("STEPS", 240)) // WALKS):
            [step] = world.chance.choices(list(STEPS), STEPS.values())
            print(number, step)
            getattr(world, step)()
            world.check()
