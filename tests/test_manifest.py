"""The manifest agrees with its schema, with the Structs that load it, and with all that it names."""

import json
from fnmatch import filter as matching

import msgspec
import pytest
from jsonschema import Draft202012Validator

from celestea_cli.manifest import spec
from celestea_cli.manifest.spec import import_named, load_manifest, schemas_dir

SCHEMA = json.loads((schemas_dir() / "manifest.schema.json").read_bytes())
OBJECTS = {"Manifest": SCHEMA, **SCHEMA["$defs"]}
MANIFEST = load_manifest()
FILE_IDS = [file.id for app in MANIFEST.apps for file in app.files]


@pytest.fixture
def document():
    return json.loads((schemas_dir() / "manifest.json").read_bytes())


def faults(document):
    return [f"{error.json_path}: {error.message}" for error in Draft202012Validator(SCHEMA).iter_errors(document)]


def test_the_manifest_validates(document):
    Draft202012Validator.check_schema(SCHEMA)
    assert faults(document) == []


def test_a_misspelt_field_is_refused(document):
    document["apps"][0]["files"][0]["secret"] = ["api_key"]
    [fault] = faults(document)
    assert fault.startswith("$.apps[0].files[0]: ")


def test_every_struct_is_described():
    _, structs = msgspec.json.schema_components([spec.Manifest])
    assert {name for name, struct in structs.items() if "properties" in struct} == OBJECTS.keys()


@pytest.mark.parametrize("name", OBJECTS)
def test_schema_and_struct_have_the_same_fields(name):
    described, fields = OBJECTS[name], msgspec.inspect.type_info(getattr(spec, name)).fields
    assert described["properties"].keys() - {"$schema"} == {field.name for field in fields}
    assert set(described.get("required", ())) == {field.name for field in fields if field.required}
    assert described["additionalProperties"] is False
    for field in fields:
        assert described["properties"][field.name]["description"]
        if isinstance(field.type, msgspec.inspect.LiteralType):
            assert set(described["properties"][field.name]["enum"]) == set(field.type.values)


def test_names_are_unique():
    commands = [command.path for command in MANIFEST.commands] + [group.name for group in MANIFEST.groups]
    for names in (FILE_IDS, commands, [app.id for app in MANIFEST.apps]):
        assert sorted(names) == sorted(set(names))


def test_groups_are_the_first_words_of_two_word_commands():
    used = {command.path.split()[0] for command in MANIFEST.commands if " " in command.path}
    assert used == {group.name for group in MANIFEST.groups}


@pytest.mark.parametrize("app", MANIFEST.apps, ids=lambda app: app.id)
def test_what_an_app_names_exists(app):
    assert app.adapter is None or callable(import_named(app.adapter))
    anchors = {f"{{{name}}}" for name in [*app.places, *(root.name for root in app.roots)]}
    for file in app.files:
        assert file.id.startswith(f"{app.id}.")
        assert {path.partition("/")[0] for path in file.paths} <= anchors
        assert file.schema is None or (schemas_dir() / file.schema).is_file()


@pytest.mark.parametrize("command", MANIFEST.commands, ids=lambda command: command.path)
def test_what_a_command_names_exists(command):
    assert callable(import_named(command.handler))
    assert command.output is None or (schemas_dir() / "output" / f"{command.output}.schema.json").is_file()
    assert [pattern for pattern in command.reads + command.writes if not matching(FILE_IDS, pattern)] == []
