"""Sums, queries and budgets over the usage records of any app."""
