"""What the pages read. Nothing here writes."""
