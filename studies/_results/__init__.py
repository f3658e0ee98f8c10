"""What a finished study or comparison keeps."""
