"""The command line: the tree, one thin module per command group, and the error boundary."""

import gc

# Set before anything else is imported: at the default of 700, start-up pays for many passes that free nothing.
gc.set_threshold(50_000)
