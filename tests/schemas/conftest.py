import json
from pathlib import Path

import pytest

SEVERITIES = ["note", "warning", "error"]


def file_text(file_id, document):
    if file_id == "celestea.event-stream":
        return f"event: {document['event']}\ndata: {json.dumps(document['data'])}\n\n"
    if file_id == "celestea.worker-registry":
        return "\t".join(document) + "\n"
    return json.dumps(document) + "\n"


@pytest.fixture
def worst_severities(cli, tmp_path):
    """Give each document a file, run doctor once, and return each one's worst shape finding."""

    def run(file_id, documents):
        paths = [tmp_path / f"document-{number}" for number in range(len(documents))]
        for path, document in zip(paths, documents, strict=True):
            path.write_text(file_text(file_id, document), encoding="utf-8")
            path.chmod(0o600)
        result = cli("doctor", *map(str, paths), "--as", file_id, "--json")
        assert result.exit_code in (0, 1), result.stdout + result.stderr
        assert result.json["files_checked"] == len(paths)
        found = {path.name: [] for path in paths}
        for finding in result.json["findings"]:
            if finding["rule"].startswith(("schema/", "syntax/")):
                found[Path(finding["path"]).name].append(finding["severity"])
        return [max(each, key=SEVERITIES.index, default=None) for each in found.values()]

    return run
