"""Files to validated conversations: one reader a format, personas and splits. Nothing here imports torch."""
