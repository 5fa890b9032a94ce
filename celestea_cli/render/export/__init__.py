"""Transcripts as documents. Each format yields its text piece by piece, so that no session is held whole."""
