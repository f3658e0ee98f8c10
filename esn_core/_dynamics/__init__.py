"""Steady states, linear models, plans and their derivatives, all from the general form."""
