"""Reading tables, column roles, checks, splits and the sample."""
