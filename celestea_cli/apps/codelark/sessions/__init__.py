"""Bridge sessions and their messages, as the session commands see them."""
