"""Samplers: what proposes the next parameters to try."""
