"""The answers that a report leads with: how good, worst for whom, why, and what next."""
