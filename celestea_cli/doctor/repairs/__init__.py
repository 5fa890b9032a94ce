"""The repairs that hold for any app's files."""
