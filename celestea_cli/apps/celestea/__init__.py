"""Celestea, a TypeScript agent app with a web interface."""
