"""Networks that know what Neural MMO's observations mean. None imports nmmo."""
