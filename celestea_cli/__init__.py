"""Inspect, validate, repair and migrate the local data of AI agent apps."""

__version__ = "0.2.0"
