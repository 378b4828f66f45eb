"""How holes are made.

Each cell or row gets a risk: `strength` times a standardised score, plus logistic noise. The
riskiest are hidden, which is a logistic model of missingness that meets the rate exactly.
"""
