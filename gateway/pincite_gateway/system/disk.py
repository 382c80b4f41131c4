"""Keeps a store's files private to their owner, and chooses a safe journal mode for SQLite."""

from pathlib import Path

# The system's table of mounts uses these names, some with the prefix "fuse.".
NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "sshfs", "rclone", "s3fs"),
    *("gcsfuse", "ceph", "glusterfs", "lustre", "gpfs", "beegfs", "9p", "vboxsf"),
}


def make_private_folder(folder: Path) -> None:
    """Make the folder if it is missing. A store holds the text of its documents, so only its owner may enter."""
    folder.mkdir(0o700, parents=True, exist_ok=True)


def make_private_file(file: Path) -> None:
    """Make an empty file if it is missing. SQLite gives a database's journal the same permissions."""
    if not file.exists():
        file.touch(0o600)


def mounts() -> dict[Path, bool]:
    """Return each mount point of this machine, and whether its files are on another machine."""
    import psutil

    return {
        Path(mount.mountpoint): mount.fstype.removeprefix("fuse.") in NETWORK_FILE_SYSTEMS
        or "remote" in mount.opts.split(",")  # This is how Windows marks a mapped drive.
        for mount in psutil.disk_partitions(all=True)
    }


def journal_mode(database: Path) -> str:
    """Write-ahead logging (WAL) lets searches go on during a write, but it needs memory that all processes share.

    Machines cannot share memory, so a database in a network folder gets SQLite's older rollback journal.
    """
    known = mounts()
    is_share = database.drive.startswith("\\\\")  # A Windows path such as \\server\share is in no table of mounts.
    return "delete" if next((known[folder] for folder in database.parents if folder in known), is_share) else "wal"
