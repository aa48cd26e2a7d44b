"""The JSON that crosses HTTP, shared by the API, the client and the workers."""
