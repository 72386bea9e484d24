"""Ways to rebalance the classes of a training set."""
