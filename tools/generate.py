"""Write the man pages, the shell completions and the reference pages from the manifest and the code."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from celestea_cli.doctor.catalog import all_rules
from tools.api_reference import api_page
from tools.completions import bash, fish, powershell, zsh
from tools.interface import Interface, describe
from tools.man_pages import man_pages
from tools.reference import commands_page, rules_page

CHECKOUT = Path(__file__).resolve().parents[1]
_ALL_GENERATED = ("man", "completions")


def generated_files(interface: Interface) -> dict[str, str]:
    return {
        **{f"man/{name}": page for name, page in man_pages(interface).items()},
        "completions/celestea.bash": bash.script(interface),
        "completions/_celestea": zsh.script(interface),
        "completions/celestea.fish": fish.script(interface),
        "completions/celestea.ps1": powershell.script(interface),
        "docs/api.md": api_page(),
        "docs/commands.md": commands_page(interface),
        "docs/rules.md": rules_page(all_rules()),
    }


def stale_names(files: dict[str, str], folder: Path) -> list[str]:
    """Return the files that are missing, different, or no longer generated."""
    present = {f"{name}/{path.name}" for name in _ALL_GENERATED for path in (folder / name).glob("[!.]*")}
    wrong = {name for name, text in files.items() if not _holds(folder / name, text)}
    return sorted(wrong | (present - files.keys()))


def main(args: Sequence[str] | None = None, folder: Path = CHECKOUT) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.generate", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and exit 1 if a file is stale")
    options = parser.parse_args(args)
    files = generated_files(describe())
    stale = stale_names(files, folder)
    if options.check:
        for name in stale:
            print(f"{name} is stale; run `make generate`", file=sys.stderr)
        return int(bool(stale))
    for name in stale:
        path = folder / name
        if name in files:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(files[name].encode())
        else:
            path.unlink()
        print("wrote" if name in files else "removed", name)
    return 0


def _holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()


if __name__ == "__main__":
    sys.exit(main())
