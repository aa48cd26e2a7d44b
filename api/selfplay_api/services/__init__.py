"""The rules, as functions of an open transaction. They know no HTTP."""
