"""What runs inside the confined process. The parent imports none of it, and trusts none."""
