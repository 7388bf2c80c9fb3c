"""Times primcheck beside its peers, Python against Python."""
