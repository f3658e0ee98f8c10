"""Small networks whose every weight is trained on the free-run error."""
