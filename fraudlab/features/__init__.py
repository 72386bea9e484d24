"""Text vectors, behaviour and the 2-D projection."""
