import subprocess
import sys


def test_real_logs_and_tables_parse_and_validate(celestea, shared):
    samples = shared / "samples" / "celestea"
    logs = sorted(samples.glob("sessions/*/cli-main.jsonl"))
    for log in logs:
        celestea.add_session(log.parent.name, [log.read_bytes()])
    celestea.write("worker-registry.tsv", (samples / "workers" / "registry.tsv").read_bytes())
    result = celestea.doctor()
    assert logs
    assert result.json["files_checked"] == 4 + len(logs)
    assert [rule for rule in result.rules if rule.startswith(("syntax/", "schema/"))] == []


def test_a_generated_home_is_healthy(cli, shared, tmp_path):
    home = tmp_path / "corpus"
    command = [sys.executable, shared / "tools" / "make-corpus", home, "--sessions", "6", "--turns", "3"]
    subprocess.run(command, check=True, capture_output=True)
    result = cli("doctor", "--json", "--home", home, "--fail-on", "warning")
    assert result.json["files_checked"] > 12
    assert result.exit_code == 0, result.json["findings"]
