"""The viewer, the review page and the report."""
