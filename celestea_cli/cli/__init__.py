"""The command line: the tree, one thin module per command group, and the error boundary."""
