"""Models on vLLM and other OpenAI-compatible servers."""
