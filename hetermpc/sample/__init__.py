"""The bundled sample. See README.md in this folder."""
