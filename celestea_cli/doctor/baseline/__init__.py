"""`doctor --baseline`: what is already known, and what has been lost since."""
