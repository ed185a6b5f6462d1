"""The built-in bot: a chat assistant whose every action passes the gate."""
