"""Simulated processes. A module here adds its own by listing them in a tuple named DECLARED."""
