"""Scores for tutors, and statistics of corpora."""
