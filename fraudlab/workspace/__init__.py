"""What is on disk, and background jobs."""
