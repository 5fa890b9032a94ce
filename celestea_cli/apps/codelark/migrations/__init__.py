"""CodeLark's migrations."""
