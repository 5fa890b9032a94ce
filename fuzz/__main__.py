"""Run atheris on each target in turn: `python -m fuzz [--seconds N] [TARGET...]`."""

import argparse
import subprocess
import sys
from pathlib import Path

FOUND = Path(".fuzz")


def fuzz(name: str, seconds: int) -> None:
    """Fuzz one target. libFuzzer ends the process, and leaves an input that fails beside the target's corpus."""
    import atheris

    with atheris.instrument_imports(include=["celestea_cli", "fuzz"]):
        from fuzz.targets import TARGETS

    check, seed = TARGETS[name]
    corpus = FOUND / name
    corpus.mkdir(parents=True, exist_ok=True)
    (corpus / "seed").write_bytes(seed)
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={corpus}-", "-print_final_stats=1", "-verbosity=0"]
    atheris.Setup([sys.argv[0], str(corpus), *options], check)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120, help="the time for each target")
    parser.add_argument("targets", nargs="*")
    arguments = parser.parse_args()
    if len(arguments.targets) == 1:
        fuzz(arguments.targets[0], arguments.seconds)
    from fuzz.targets import TARGETS

    failed = False
    for name in arguments.targets or TARGETS:
        print(f"== {name}", flush=True)
        command = [sys.executable, "-m", "fuzz", f"--seconds={arguments.seconds}", name]
        failed |= subprocess.run(command).returncode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main())
