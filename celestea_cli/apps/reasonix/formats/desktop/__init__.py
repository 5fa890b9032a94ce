"""The Desktop app's own files: its registry, its migration ledger, its projects and tabs."""
