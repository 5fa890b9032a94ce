"""Run a command, then write its exit status, seconds and peak bytes to a file: stopwatch.py REPORT COMMAND...

A child inherits its parent's peak memory, so commands start from this small process and not from the runner.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.perf_counter() - started
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    with open(report, "w", encoding="ascii") as file:
        print(os.waitstatus_to_exitcode(status), seconds, peak, file=file)
