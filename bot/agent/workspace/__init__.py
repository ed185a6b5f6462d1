"""Each person's `/data`: its volume, its files, and the sandbox around it."""
