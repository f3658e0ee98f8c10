"""From a dataset to a tuned model and an honest account of it."""
