"""Find, understand and report the abusive clients of an API."""
