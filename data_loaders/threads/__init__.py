"""The shape of conversations: reply links, repairs and splits."""
