"""Masquerades in command streams: start from `detection.detect`."""
