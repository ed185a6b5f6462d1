"""Background work: reviews, deadlines and recovery."""
