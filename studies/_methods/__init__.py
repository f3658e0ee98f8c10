"""The ways of making a model, and running them over seeds."""
