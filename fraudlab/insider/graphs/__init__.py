"""Activity graphs: SUBDUE finds what is normal and GBAD the near misses, in one graph or along a stream."""
