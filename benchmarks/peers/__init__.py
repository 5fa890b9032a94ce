"""Small programs that celestea is measured against."""
