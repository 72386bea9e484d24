"""Request logs in, one row a client out."""
