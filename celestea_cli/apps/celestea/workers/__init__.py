"""The table of workers, which are conversations that a session dispatches inside the app."""
