"""Real discussions in: one reader for each kind of file, and `sources`, which tells the kinds apart."""
