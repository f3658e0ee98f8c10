"""Evolving a reservoir's weights."""
