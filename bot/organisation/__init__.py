"""What an organisation sets for everyone: its policy and its hooks."""
