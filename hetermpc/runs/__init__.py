"""Run folders: saving and loading trained models."""
