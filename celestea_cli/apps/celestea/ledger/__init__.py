"""The usage ledger: its rows, and the arithmetic of their costs."""
