"""A usage ledger that tests grow, rotate and archive."""

from celestea_cli.apps.celestea.ledger import archive as reading
from celestea_cli.cli.run import Run
from celestea_cli.store.ledger_archive import Archive
from tests.support.homes import jsonl

COUNTERS = ("prompt_tokens", "completion_tokens", "total_tokens", "cache_read", "reasoning_tokens")


def rows(*numbers):
    step = {"v": 1, "kind": "ok", "session": "app/a", "model": "small", "price": {"currency": "USD"}}
    step |= {"cost": {"in": 1, "out": 0, "cache": 0, "total": 1}, "priced_by": "table"}
    return jsonl(*(step | {"ts": 1790000000 + 60 * n, "usage": dict.fromkeys(COUNTERS, n)} for n in numbers))


class Ledger:
    def __init__(self, home):
        self.home, self.found = home, Run(homes=[home.path]).open_home("celestea")
        self.rotated, self.path = reading.live_paths(home.path / "usage-ledger.jsonl")
        self.store = Archive.of(self.path)

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def rotate(self, data=b""):
        self.path.replace(self.rotated)
        self.append(data)

    def run(self, *args):
        return self.home.run("ledger", "archive", *args)

    def archive(self):
        return self.run("--json").json["rows_added"]

    def history(self):
        return b"".join(it.path.read_bytes()[it.start : it.end] for it in reading.ledger_sources(self.found).spans)

    def expect(self, data, gaps=0):
        """Before the next run, after it, and after one more that writes nothing."""
        for _ in range(2):
            assert self.history() == data
            assert len(reading.ledger_sources(self.found).warnings) == gaps
            result = self.run("--json").json
        assert (result["changes"], len(result["gaps"])) == ([], gaps)
        assert self.store.rows_path.read_bytes() == data
