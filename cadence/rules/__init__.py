"""What to say, to whom and when. Nothing in this package does I/O or reads a clock."""
