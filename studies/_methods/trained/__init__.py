"""The search of networks whose every weight is trained."""
