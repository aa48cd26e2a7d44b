"""Gymnasium's vector environments, which have one seat and restart their lanes by themselves."""
