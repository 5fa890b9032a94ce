"""Only `store/` changes the disk, so that every write is guarded, journalled and can be undone."""

import ast
import re
from pathlib import Path

import pytest

import celestea_cli

PACKAGE = Path(celestea_cli.__file__).parent
WRITING = re.compile(
    r"os\.(replace|renames?|remove|removedirs|makedirs|link|symlink|utime|f?chown|fchmod|f?truncate|write)"
    r"|shutil\.(copy\w*|move|rmtree|chown)"
    r"|tempfile\.(mk\w+|\w*Temporary\w+)"
    r"|.*\.(write_bytes|write_text|mkdir|rmdir|unlink|touch|chmod|rename|symlink_to|hardlink_to)"
)
WRITING_MODE = re.compile(r"'[rbt]*[wax+][rbt+]*'|.*O_(WRONLY|RDWR|CREAT|TRUNC|APPEND).*")


def writes_in(source):
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            found += [name for it in node.names if WRITING.fullmatch(name := f"{node.module}.{it.name}")]
        elif isinstance(node, ast.Call) and is_a_write(node):
            found.append(ast.unparse(node))
    return found


def is_a_write(call):
    name = ast.unparse(call.func)
    if not name.endswith("open"):
        return bool(WRITING.fullmatch(name))
    arguments = [ast.unparse(it) for it in (*call.args, *(keyword.value for keyword in call.keywords))]
    return "os.devnull" not in arguments and any(map(WRITING_MODE.fullmatch, arguments))


def test_nothing_outside_the_store_writes():
    writes = {path.relative_to(PACKAGE): writes_in(path.read_bytes()) for path in PACKAGE.rglob("*.py")}
    assert writes[Path("store/atomic.py")]
    assert {path: found for path, found in writes.items() if found and path.parts[0] != "store"} == {}


@pytest.mark.parametrize(
    ("source", "writes"),
    [
        ("path.write_text('x')", True),
        ("open(path, 'ab')", True),
        ("path.open(mode='r+')", True),
        ("os.open(path, os.O_WRONLY | os.O_CREAT)", True),
        ("os.replace(old, new)", True),
        ("from shutil import rmtree", True),
        ("open(path, 'rb')", False),
        ("text.replace('a', 'b')", False),
    ],
)
def test_a_write_is_told_from_a_read(source, writes):
    assert bool(writes_in(source)) is writes
