"""The doctor's run: find the files, read each once, check, fix."""
