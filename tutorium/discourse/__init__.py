"""Talk moves, dialogue acts and tutoring strategies."""
