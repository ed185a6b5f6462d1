"""The product's rules. Nothing here imports a chat SDK or a web framework."""
