"""All that is known about each app, behind one App object per folder."""
