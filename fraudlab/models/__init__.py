"""Classifiers, ensembles, thresholds and resampling."""
