"""The process and its machine: devices, memory, progress, signals and process groups."""
