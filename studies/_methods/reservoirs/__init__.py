"""The search of echo state networks."""
