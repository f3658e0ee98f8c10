"""What the commands call, and Python users too."""
