"""The one door to a language model, and the two back ends behind it."""
