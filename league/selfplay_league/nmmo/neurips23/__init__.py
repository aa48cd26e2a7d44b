"""The form of the NeurIPS 2023 Neural MMO competition, written for libraries now out of reach."""
