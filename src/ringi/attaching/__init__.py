"""What `ringi.slack`, `ringi.discord` and `ringi.telegram` share."""
