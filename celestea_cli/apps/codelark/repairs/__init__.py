"""CodeLark's own repairs."""
