"""Listing, finding and searching sessions across apps."""
