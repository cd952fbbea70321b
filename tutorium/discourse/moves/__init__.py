"""Talk moves: what each utterance does for the discussion (Cao et al., 2025)."""
