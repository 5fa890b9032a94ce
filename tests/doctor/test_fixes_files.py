"""The generic repairs of whole files: encodings, modes and temporary files."""

import codecs
import os

import pytest

from tests.support.harness import FIX, UNSAFE_FIX, holds, prove_repair


def aged(path):
    os.utime(path, (10**9, 10**9))
    return path


@pytest.fixture
def providers(celestea):
    return celestea.path / "providers.json"


@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.parametrize(("rule", "encoding"), [("syntax/bom", "utf-8-sig"), ("syntax/utf-16", "utf-16")])
def test_an_encoding_is_mended_and_the_secret_closed(celestea, providers, rule, encoding, mode):
    good = providers.read_bytes().replace(b"\n", b"\r\n").replace(b"Acme", "Äcme 文".encode())
    celestea.write(providers, good.decode().encode(encoding), mode)
    prove_repair(celestea, rule, check=holds(providers, good, 0o600))


@pytest.mark.posix("file modes")
def test_an_open_mode_is_closed(celestea, providers):
    providers.chmod(0o444)
    prove_repair(celestea, "security/open-mode", check=holds(providers, providers.read_bytes(), 0o400))


def test_a_lone_surrogate_after_a_bom(celestea, providers):
    good = providers.read_bytes()
    celestea.write(providers, codecs.BOM_UTF8 + good.replace(b"Acme", b"\\uDE00"))
    celestea.run(*FIX, "--unsafe")
    holds(providers, good.replace(b"Acme", b"\\ufffd"), 0o600)()


def test_an_old_temp_file_goes_and_a_fresh_one_stays(celestea):
    old, fresh = aged(celestea.write("workspaces.json.tmp", "{")), celestea.write("providers.json.tmp", "{", 0o600)

    def check():
        assert (old.exists(), fresh.exists()) == (False, True)

    prove_repair(celestea, "state/temp-file", check=check, remains=["state/temp-file"])


def test_the_temp_file_of_a_zeroed_log_outlives_the_salvage(celestea):
    temp = aged(celestea.write(celestea.session / "cli-main.jsonl.tmp-7", celestea.log.read_bytes(), 0o644))
    celestea.write(celestea.log, b"\0" * 64)
    prove_repair(celestea, "syntax/zeroed", check=holds(temp, temp.read_bytes(), 0o644))


@pytest.mark.parametrize(
    ("rule", "broken"),
    [
        ("syntax/malformed", b'{"prov'),
        ("syntax/empty", b""),
        ("syntax/zeroed", b"\0" * 9),
        ("state/missing-file", None),
    ],
)
def test_a_file_is_restored_from_its_temp_file(celestea, providers, rule, broken):
    good = providers.read_bytes()
    aged(celestea.write("providers.json.tmp", good, 0o600))
    providers.unlink() if broken is None else providers.write_bytes(broken)
    prove_repair(celestea, rule, UNSAFE_FIX, check=holds(providers, good, 0o600))


@pytest.mark.parametrize("is_missing", [True, False])
def test_a_restored_secret_is_never_open(celestea, providers, is_missing):
    good = providers.read_bytes()
    celestea.write("providers.json.tmp", good, 0o644)
    providers.unlink() if is_missing else celestea.write(providers, "{", 0o644)
    celestea.run(*UNSAFE_FIX, "--ignore", "security")
    holds(providers, good, 0o600)()


@pytest.mark.parametrize("spare", ["{}", "[]", '{"workspaces": [', ""])
def test_a_worthless_temp_file_restores_nothing_and_stays(celestea, spare):
    celestea.write("workspaces.json", "{")
    aged(celestea.write("workspaces.json.tmp", spare))
    result = celestea.doctor("--fix", "--unsafe")
    assert (result.exit_code, result.json["changes"]) == (1, [])
    assert result.finding("syntax/malformed")["fix"] is None


@pytest.mark.parametrize(
    "damage",
    [
        b'\xef\xbb\xbf{"a":"\\ud83d"}',
        b"\0" * 20,
        b'x\n{"a":1}{"a":2}\n[1]\n \n{"a":',
        '\ufeff{"a":"\\ud83d"}\n'.encode("utf-16-le"),
        '\ufeff{"a":"\\ud83d \ud83d"}'.encode("utf-16-le", "surrogatepass"),
    ],
    ids=["BOM", "zeroed", "lines", "UTF-16", "lossy UTF-16"],
)
def test_every_fix_that_is_offered_is_made(celestea, damage):
    beside_log = ["cli-main.jsonl", "cli-main.jsonl.1", "cli-main.jsonl.precompact", "session.json", "tools.json"]
    in_home = ["providers.json", "prompts.json", "mcp.json", "usage-ledger.jsonl", "usage-ledger.jsonl.1"]
    in_home += ["grants-audit.jsonl", "workspaces/app/memory/entries.jsonl", "worker-registry.tsv"]
    for path in [*in_home, *(celestea.session / name for name in beside_log)]:
        celestea.write(path, damage, 0o644)
    result = celestea.doctor("--fix", "--unsafe").json
    assert result["fixed"]
    assert (result["failures"], [it for it in result["findings"] if it["fix"]]) == ([], [])
    assert celestea.doctor("--fix", "--unsafe").json["changes"] == []
