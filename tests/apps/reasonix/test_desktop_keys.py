"""The formulas by which the Desktop app recognises a source, and where a store came from."""

import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from celestea_cli.apps.reasonix.formats.desktop import keys
from celestea_cli.apps.reasonix.formats.paths import slug_of
from celestea_cli.apps.reasonix.formats.provenance import Origin, descends_from_recovery_copy, origin_of
from celestea_cli.apps.reasonix.formats.stores.store import open_store
from celestea_cli.apps.reasonix.layout import OWN_FILES
from tests.support.reasonix import CODEC, REGISTRY, V3_CODECS, ReasonixHome, chat

HOME = Path("/home/ada/.reasonix")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems spell the paths differently")


@on_linux
def test_keys():
    store, transcript = HOME / "sessions-v4/s1", HOME / "sessions/a.jsonl"
    digest = "d45c1765c9771e596ad37a45de7f0d2ba4e0e5322c527dac9e79fac62913e24c"
    assert keys.store_key(store) == "68e472e2cfca2a596a379503002071fb3000b3242309b4d7ad9b450422d3870c"
    assert keys.mapping_key(store) == "c563c27e80944cc18651493a33d461e1fc52272d2203233aaa51cbc2fe27a975"
    assert keys.transcript_key(transcript).startswith("2880d777a891ee1c")
    assert keys.transcript_key(transcript, "h2").startswith("1716ef20b86dc198")
    assert keys.collision_id(keys.store_key(store), digest) == "migr-72ceb57dc239887686d10299"


@on_linux
def test_workspace_id(tmp_path):
    home = ReasonixHome(tmp_path)
    home.add_v5("a", chat("hi"), project="/home/ada/app", register=False)
    home.doctor("--fix")
    assert home.read(REGISTRY)["workspaceIds"] == ["project-9cc220a352deb5e376e39b25"]


def test_slugs():
    assert (slug_of("/home/ada/app"), slug_of("C:\\Work\\App")) == ("-home-ada-app", "c--work-app")
    assert len(slug_of("/" + "a" * 300)) == 255


@pytest.mark.posix("symlinks")
def test_fingerprint(tmp_path):
    paths = [tmp_path / "a.jsonl", tmp_path / "a.events.jsonl"]
    paths[0].write_bytes(b"{}\n")
    assert keys.fingerprint(paths).startswith("2c9412e14dd5828b")
    paths[1].symlink_to(paths[0])
    with pytest.raises(OSError, match="symlink"):
        keys.fingerprint(paths)


def test_revision():
    files = {"events.frames": (900, 0), "manifest.json": (200, 1)}

    def stat(path):
        if os.path.basename(path) not in files:
            raise FileNotFoundError(path)
        size, later = files[os.path.basename(path)]
        return mock.Mock(st_mode=0o100600, st_size=size, st_mtime_ns=1790000000000000000 + later)

    with mock.patch("os.stat", stat):
        stamp = keys.revision(f"{HOME.as_posix()}/sessions-v4/s1/{name}" for name in OWN_FILES)
    assert stamp == "stat-v1-f188dda74f02d68fc94984d5647712df6d39e13aeab0a1721ca35e0bde94d013"
    assert keys.go_quoted('é"\n\x7f\xa0\udcff') == r'"é\"\n\x7f\u00a0\xff"'


@pytest.mark.parametrize("is_copy", [False, True])
def test_ancestry(tmp_path, is_copy):
    home = ReasonixHome(tmp_path)
    transcript = home.add_transcript("t", chat("hi"), meta={"recovered": is_copy})
    v3 = home.add_v3("three", source={"path": str(transcript), "version": "legacy", "legacyHeadId": "h"})
    v4 = home.add_store("four", source={"path": str(v3), "version": V3_CODECS[2]})
    fork = home.add_store("fork", source={"path": str(v4), "version": CODEC}, inheritedEventCount=1)
    loop = home.add_store("loop", source={"path": str(v4.with_name("loop")), "version": V3_CODECS[2]})
    assert origin_of(open_store(v4)) == Origin(transcript, 2, True, "h", v3 / "legacy")
    assert [origin_of(open_store(folder)) for folder in (fork, loop)] == [Origin(fork), Origin(loop)]
    assert [descends_from_recovery_copy(open_store(folder)) for folder in (v4, fork)] == [is_copy, False]


@pytest.mark.parametrize("source", ["/home/ada/.reasonix/sessions-v4/draft", r"C:\reasonix\sessions-v4\draft"])
def test_a_converted_draft_is_no_fork_whichever_system_wrote_its_source(tmp_path, source):
    home = ReasonixHome(tmp_path)
    folder = home.add_store("converted", source={"path": source, "version": CODEC})
    assert open_store(folder).is_fork
    home.write(folder / "legacy/prototype/manifest.json", {"sessionId": "draft"})
    assert not open_store(folder).is_fork
