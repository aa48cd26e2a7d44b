"""Games that step many matches in one call. Each match has a lane of the batch."""
