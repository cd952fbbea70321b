"""Each job timed beside the best other way of doing it, on the same model and the same work."""
