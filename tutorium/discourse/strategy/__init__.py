"""Tutoring strategies as Markov models of a dialogue (Boyer et al., 2010)."""
