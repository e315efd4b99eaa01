"""What is known of speakers, and what must not be: attributes, histories, names and opt-outs."""
