"""Any objective as a resumable, parallel Optuna study. Knows no model."""
