"""All that is known about Reasonix."""
