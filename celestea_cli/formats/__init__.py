"""From bytes to located, schema-checked records."""
