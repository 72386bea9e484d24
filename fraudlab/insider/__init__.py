"""Honest clients that start to act differently: masquerades in command streams, anomalies in graphs."""
