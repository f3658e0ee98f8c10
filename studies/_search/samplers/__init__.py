"""What proposes the trials."""
