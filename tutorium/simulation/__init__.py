"""The room loop, and the runner that keeps many rooms going."""
