"""The manifest as typed values, and the paths it resolves to."""
