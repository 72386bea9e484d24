"""Activity graphs: SUBDUE finds what is normal, GBAD the near misses, PLADS and the ensemble follow a stream."""
