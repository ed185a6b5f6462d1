"""Who may ask and answer."""
