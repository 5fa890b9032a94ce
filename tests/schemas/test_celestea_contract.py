"""What Celestea's 2.7.1 contract accepts, doctor accepts, unless the app itself refuses it."""

import json
import random
import re

import jsonschema
import pytest

SEED = 271
DOCUMENTS = 250
STRINGS = [
    "",
    " ",
    "a",
    "gpt-4o",
    "two words",
    "会话",
    "a/b",
    "line\nbreak",
    "😀",
    "https://h/v1",
]
MATCHING = ["turn-0", "turn-907", "0123456789abcdef" * 4, "A.b_c-9", "x" * 128]
ANY_TYPE = ["null", "boolean", "integer", "number", "string", "array", "object"]

CONTRACTS = {
    "celestea.workspaces": "workspaces.schema.json",
    "celestea.providers": "providers.schema.json",
    "celestea.prompts": "prompts.schema.json",
    "celestea.session-meta": "session.schema.json",
    "celestea.session-log": "session-event.schema.json",
    "celestea.usage-ledger": "usage-ledger.schema.json",
}

# All that the contract allows and the app refuses.
REFUSED = {
    "celestea.providers": {
        "an empty provider id": lambda file: any(not row["id"] for row in file["providers"]),
        "an empty base URL": lambda file: any(not row["base_url"] for row in file["providers"]),
    },
    "celestea.session-meta": {
        "a model that cannot be activated": lambda file: (
            not re.fullmatch(r"[A-Za-z0-9._:/@-]{0,128}", file.get("model", ""))
        ),
    },
    "celestea.usage-ledger": {
        "a step without the price key": lambda row: row["kind"] != "turn_total" and "price" not in row,
    },
}


def generate(schema, contract, rng):
    """Draw a value that fits `schema`, with only the keys that it names."""
    if "$ref" in schema:
        target = contract
        for part in schema["$ref"].split("/")[1:]:
            target = target[int(part) if isinstance(target, list) else part]
        return generate(target, contract, rng)
    if "oneOf" in schema:
        return generate(rng.choice(schema["oneOf"]), contract, rng)
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return rng.choice(schema["enum"])
    types = schema.get("type", ANY_TYPE)
    match types if isinstance(types, str) else rng.choice(types):
        case "object":
            return generate_object(schema, contract, rng)
        case "array":
            items = schema.get("items", {})
            return [generate(items, contract, rng) for _ in range(rng.randrange(3))]
        case "string":
            pattern = schema.get("pattern")
            return rng.choice([text for text in MATCHING if re.search(pattern, text)] if pattern else STRINGS)
        case "integer":
            return schema.get("minimum", -1) + rng.choice([0, 1, 2, 1000, 1_790_000_000, 2**53])
        case "number":
            return rng.choice([0, -1.5, 0.000007, 3, 1e21])
        case "boolean":
            return rng.random() < 0.5
    return None


def generate_object(schema, contract, rng):
    declared, required = schema.get("properties", {}), schema.get("required", [])
    keys = required + [k for k in declared if k not in required and rng.random() < 0.6]
    if isinstance(values := schema.get("additionalProperties"), dict):
        return {key: generate(values, contract, rng) for key in rng.sample(STRINGS, 2)}
    return {key: generate(declared.get(key, {}), contract, rng) for key in keys}


def payload_schema(table):
    """Turn the contract's notation, such as `'a'|null (remark)` or `string?`, to a schema."""
    properties, required = {}, []
    for key, notation in table.items():
        notation = notation.split(" (")[0]
        if not notation.endswith("?"):
            required.append(key)
        choices = notation.removesuffix("?").split("|")
        properties[key] = {"oneOf": [choice_schema(choice) for choice in choices]}
    return {"type": "object", "properties": properties, "required": required}


def choice_schema(choice):
    if choice.startswith("'"):
        return {"const": choice.strip("'")}
    if keys := re.fullmatch(r"array<\{(.*)\}>", choice):
        fields = keys[1].split(",")
        texts = {field: {"type": "string"} for field in fields if field != "args"}
        return {
            "type": "array",
            "items": {"type": "object", "required": fields, "properties": texts},
        }
    return {} if choice == "any" else {"type": choice}


def read_contract(shared, name):
    return json.loads((shared / "contracts" / "celestea-2.7.1" / name).read_text(encoding="utf-8"))


def wrongly_judged(documents, found, expected):
    return [case for case in zip(documents, found, expected, strict=True) if case[1] != case[2]]


@pytest.mark.parametrize("file_id", CONTRACTS)
def test_only_what_the_app_refuses_is_reported(file_id, shared, worst_severities):
    contract = read_contract(shared, CONTRACTS[file_id])
    root = {**contract, "$ref": "#/schema"} if "schema" in contract else contract
    rng = random.Random(SEED)
    documents = [generate(root, contract, rng) for _ in range(DOCUMENTS)]
    validator = jsonschema.Draft202012Validator(root)
    assert all(map(validator.is_valid, documents))

    refusals = REFUSED.get(file_id, {})
    reasons = [[why for why, holds in refusals.items() if holds(each)] for each in documents]
    assert [] in reasons
    for why in refusals:
        assert [why] in reasons, f"no document has only {why}"

    expected = ["error" if why else None for why in reasons]
    assert wrongly_judged(documents, worst_severities(file_id, documents), expected) == []


def test_every_declared_event_is_accepted(shared, worst_severities):
    contract = read_contract(shared, "sse-events.json")
    transport, rng = contract["transport"], random.Random(SEED)
    envelope = transport["envelopeSchema"]
    added = {key: value for key, value in transport["envelopeExtensions"].items() if key != "note"}
    frames = []
    for event in contract["events"] * 20:
        payload = payload_schema(event["payload"])
        extensions = payload_schema(contract["payloadExtensions"].get(event["name"], {}))
        payload["properties"] |= extensions["properties"]
        schema = {
            **envelope,
            "properties": envelope["properties"] | added | {"payload": payload},
        }
        frames.append({"event": event["name"], "data": generate(schema, contract, rng)})

    found = worst_severities("celestea.event-stream", frames)
    assert wrongly_judged(frames, found, [None] * len(frames)) == []


def test_every_declared_worker_status_and_token_is_accepted(shared, worst_severities):
    contract = read_contract(shared, "registry-tsv.schema.json")
    tokens, rng = contract["extraTokens"]["known"], random.Random(SEED)
    rows = [
        (
            f"W{count}",
            "2026-09-06_17:54:53Z",
            status,
            " ".join(rng.sample(tokens, count)),
        )
        for status in contract["format"]["statusValues"]
        for count in range(len(tokens) + 1)
    ]

    found = worst_severities("celestea.worker-registry", rows)
    assert wrongly_judged(rows, found, [None] * len(rows)) == []
