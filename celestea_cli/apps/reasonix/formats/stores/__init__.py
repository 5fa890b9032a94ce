"""Session folders: the v4 and v5 store, and the v3 stores before it."""
