"""Games that step many matches in one call, each in a lane that is reset and stepped by itself."""
