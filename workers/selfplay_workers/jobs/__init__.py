"""One module per job kind. These run in the child, and know no HTTP."""
