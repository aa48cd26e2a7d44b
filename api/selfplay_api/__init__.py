"""The service: routes call services, and services use the store."""
