"""Work that the bot does by itself, on a schedule or on an inbound event."""
