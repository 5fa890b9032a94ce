import json
import random

import pytest

from celestea_cli.formats.documents import read_document
from celestea_cli.formats.json_edits import JsonEditor
from celestea_cli.formats.jsontext import pointer_to
from celestea_cli.formats.splices import edited_chunks
from celestea_cli.model.errors import InputError
from celestea_cli.model.plan import Edit
from celestea_cli.model.stamp import Stamp

WORDS = ["", "a", "0", "a/b", "~1", "文😀", '",]}', "\\", ": ", "\u2028"]


@pytest.fixture
def edited(tmp_path):
    def edit(data, change):
        path = tmp_path / "file.json"
        path.write_bytes(data)
        splices = change(JsonEditor(read_document(path, "json")))
        return b"".join(edited_chunks(Edit(path, Stamp.of(path), tuple(splices), why="test")))

    return edit


def container(rng, depth):
    items = {key: value(rng, depth - 1) for key in rng.sample(WORDS, rng.randrange(4))}
    return items if rng.random() < 0.5 else list(items.values())


def value(rng, depth):
    return container(rng, depth) if depth > 0 and rng.random() < 0.6 else rng.choice([*WORDS, None, True, -1.5, 7])


def containers(node, keys=()):
    if isinstance(node, dict | list):
        yield keys, node
        for key in keys_of(node):
            yield from containers(node[key], (*keys, key))


def keys_of(node):
    return list(node) if isinstance(node, dict) else list(range(len(node)))


def random_change(rng, root):
    """Changes `root`, and gives the same change for an editor."""
    keys, node = rng.choice(list(containers(root)))
    pointer, new = pointer_to(keys), value(rng, 2)
    action = rng.choice(["add", "replace", "remove"]) if node else "add"
    if action == "add":
        name = "new" if isinstance(node, dict) else None
        node.update(new=new) if name else node.append(new)
        return lambda editor: [editor.add(pointer, new, name)]
    key = rng.choice(keys_of(node))
    if action == "replace":
        node[key] = new
        return lambda editor: [editor.replace(pointer_to([*keys, key]), new)]
    del node[key]
    return lambda editor: editor.remove(pointer, str(key))


@pytest.mark.parametrize("seed", range(4))
def test_an_edit_means_what_the_same_change_to_the_value_does(edited, seed):
    rng = random.Random(seed)
    for _ in range(250):
        root = container(rng, 3)
        separators = rng.choice([(",", ":"), (" , ", " : ")])
        text = json.dumps(root, indent=rng.choice([None, 2, "\t"]), separators=separators, ensure_ascii=seed == 0)
        text = f" {text}\n".replace("\n", rng.choice(["\n", "\r\n"]))
        result = edited(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])), random_change(rng, root))
        assert json.dumps(json.loads(result.decode("utf-8-sig"))) == json.dumps(root), text


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        (lambda it: [it.replace("/a", "é\ud83d")], '{\r\n\t"a": 1.0,\r\n\t"b": [1E3],\r\n\t"a": "é\\ud83d"\r\n}'),
        (lambda it: it.remove("", "a"), '{\r\n\t"b": [1E3]\r\n}'),
        (lambda it: [it.add("/b", {})], '{\r\n\t"a": 1.0,\r\n\t"b": [1E3,{}],\r\n\t"a": 2\r\n}'),
        (
            lambda it: [*it.remove("/b", "0"), it.add("", 3, "c")],
            '{\r\n\t"a": 1.0,\r\n\t"b": [],\r\n\t"a": 2,\r\n\t"c": 3\r\n}',
        ),
    ],
)
def test_every_other_byte_stays(edited, change, wanted):
    assert edited(b'{\r\n\t"a": 1.0,\r\n\t"b": [1E3],\r\n\t"a": 2\r\n}', change) == wanted.encode()


@pytest.mark.parametrize("arguments", [("/text", 1), ("", 1), ("/list", 1, "key"), ("/list", float("inf"))])
def test_an_addition_that_would_break_the_document_is_refused(edited, arguments):
    with pytest.raises(InputError):
        edited(b'{"text": "x", "list": []}', lambda editor: [editor.add(*arguments)])
