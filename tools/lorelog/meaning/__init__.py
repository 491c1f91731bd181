"""Finding notes, lessons and recipes by meaning. It is optional, and words serve whenever it cannot."""
