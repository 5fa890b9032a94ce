"""Transcripts: bare JSONL, schema-1 logs and schema-2 DAGs."""
