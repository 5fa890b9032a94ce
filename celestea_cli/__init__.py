"""Inspect, validate, repair and migrate the local data of AI agent apps."""

__version__ = "0.1.0"
