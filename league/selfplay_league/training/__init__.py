"""From played matches to gradients."""
