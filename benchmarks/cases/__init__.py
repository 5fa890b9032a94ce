"""One benchmark per module: each defines `run(bench: Bench) -> Iterator[Row]` and is found by its name."""
