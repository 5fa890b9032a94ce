"""What every app's test home can do."""

import json
import os
import stat

from tests.support.command import run_cli


def jsonl(*rows):
    """Rows as the apps write them. Bytes are taken as they are."""
    return b"".join(
        row if isinstance(row, bytes) else json.dumps(row, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
        for row in rows
    )


def as_kept(mode):
    """What `stat` shows for a writable file or folder that was given this mode. Windows keeps no modes."""
    return mode if os.name == "posix" else 0o777 if mode & stat.S_IXUSR else 0o666


def snapshot(root):
    """Every name, byte, mode and link under a folder."""
    entries = {}
    for path in sorted(root.rglob("*")):
        content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        entries[path.relative_to(root).as_posix()] = (stat.S_IMODE(path.lstat().st_mode), content)
    return entries


class Home:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def write(self, path, content, mode=None):
        """Bytes and text as they are, anything else as JSON. `path` is absolute or within the home."""
        target = self.path / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes | str):
            content = json.dumps(content, ensure_ascii=False, indent=2)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode is not None:
            target.chmod(mode)
        return target

    def read(self, path):
        return json.loads((self.path / path).read_bytes())

    def run(self, *args, **options):
        return run_cli(*args, "--home", self.path, **options)

    def doctor(self, *args):
        return self.run("doctor", "--json", *args)
