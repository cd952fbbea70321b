"""How well a ranker picks, and how good the replies of an ensemble are."""
