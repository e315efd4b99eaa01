"""Every setting with its default, its bounds and its help. The command line's options are made from these."""
