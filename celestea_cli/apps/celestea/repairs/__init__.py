"""The repairs that only Celestea's data needs."""
