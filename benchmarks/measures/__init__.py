"""One benchmark a module. Each has `measure(site)`, which yields rows of the table."""
