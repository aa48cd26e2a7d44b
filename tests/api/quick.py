"""Settings for a league whose subject is the server's rules, and not what is played or learned."""

FEW = {"rating": {"placement_matches": 2}}
SHORT_PARTS = {"snapshot_every": 100, "copies": 4}
QUICK = {"training": SHORT_PARTS, **FEW}
