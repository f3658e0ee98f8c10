"""The rivals of a tuned model."""
