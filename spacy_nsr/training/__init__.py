"""Training the component inside a pipeline. `fitting.fit` is the one entry: read down from there.

Every spaCy program imports this package for its callbacks, so it imports nothing itself.
"""
