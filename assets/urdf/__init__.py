"""URDFs as they are published: finds the arm in one, and derives what the twin needs to know of it."""
