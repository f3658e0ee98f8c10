"""Splits, folds, free runs and their errors."""
