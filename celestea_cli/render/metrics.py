"""Print metrics in Prometheus's text format, for node_exporter's textfile collector."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from celestea_cli.render.text import safe_line


class Gauge(Struct, frozen=True):
    name: str
    about: str
    samples: Sequence[tuple[Mapping[str, object], float]]
    """Each has its labels and its value. Those with equal labels add up, since Prometheus refuses a repeat."""


def print_metrics(command: str, gauges: Iterable[Gauge], *, completed: bool = True) -> None:
    """Print the gauges of one run. The last says whether it completed, so a file that is cut short lacks that one."""
    from prometheus_client import CollectorRegistry, generate_latest
    from prometheus_client import Gauge as Metric

    registry = CollectorRegistry()
    ending = (
        Gauge(f"{command}_last_run_timestamp_seconds", "When the command ran.", [({}, int(time.time()))]),
        Gauge(f"{command}_completed", "1 if the command ran to its end, and 0 if it could not.", [({}, completed)]),
    )
    for gauge in (*gauges, *ending):
        names = list(dict.fromkeys(name for labels, _ in gauge.samples for name in labels))
        metric = Metric(f"celestea_{gauge.name}", gauge.about, names, registry=registry)
        for labels, value in gauge.samples:
            (metric.labels(*(safe_line(labels[name] or "") for name in names)) if names else metric).inc(value)
        if not gauge.samples:  # It would be printed as 0, which unknown is not.
            registry.unregister(metric)
    sys.stdout.write(generate_latest(registry).decode())
