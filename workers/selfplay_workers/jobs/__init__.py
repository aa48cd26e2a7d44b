"""One module for each kind of work. These run in the child, and know no HTTP."""
