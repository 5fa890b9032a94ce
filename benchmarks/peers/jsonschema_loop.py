"""Validate each line with `jsonschema` and print how many there were: jsonschema_loop.py (SCHEMA FILE)..."""

import json
import sys
from pathlib import Path

from jsonschema.validators import validator_for
from referencing import Registry

if __name__ == "__main__":
    records = 0
    for schema_path, path in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        schema = json.loads(Path(schema_path).read_bytes())
        validator = validator_for(schema)(schema, registry=Registry())
        with open(path, "rb") as lines:
            for line in lines:
                validator.validate(json.loads(line))
                records += 1
    print(records)
