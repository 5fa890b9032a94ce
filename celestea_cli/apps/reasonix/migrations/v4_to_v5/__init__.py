"""The upgrade to Desktop Session v5: discovery, a pure planner, and the writes that carry its decisions out."""
