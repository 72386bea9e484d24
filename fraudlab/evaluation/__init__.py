"""Metrics and comparison tables."""
