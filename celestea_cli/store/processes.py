"""Whether a pid that a file names is still the process that wrote it."""

_CLOCK_SLACK = 2.0  # A start time is derived from the boot time, which is known only to about a second.
_LARGEST_PID = 2**31 - 1


def is_alive(pid: int, started_by: float | None = None) -> bool | None:
    """False if there is no such process, or if it started after `started_by`. None if that cannot be told."""
    import psutil

    if not 0 < pid <= _LARGEST_PID:
        return None
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        return started_by is None or process.create_time() <= started_by + _CLOCK_SLACK
    except psutil.NoSuchProcess:
        return False
    except (psutil.Error, OSError):
        return None
