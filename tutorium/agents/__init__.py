"""The tutor and the students."""
