"""The density tree, purity, profiles and rules."""
