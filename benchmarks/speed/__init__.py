"""Speed through the service, each figure beside another from the same run: `make bench`."""
