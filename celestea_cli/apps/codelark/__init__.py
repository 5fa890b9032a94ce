"""All that is known about CodeLark."""
