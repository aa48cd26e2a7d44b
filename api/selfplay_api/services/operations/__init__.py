"""What the service needs whatever its leagues do: tokens, files, backups and processes."""
