"""Where other people's agents meet the gate. Each speaks to it as a client."""
