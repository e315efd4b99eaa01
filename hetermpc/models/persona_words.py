"""A persona as text for a backbone to read."""

from hetermpc.data_loaders.personas import Persona


def in_words(persona: Persona) -> str:
    """Such as `needs most: water; side: pro`, then any free text. A value alone would not say what it is a value of."""
    attributes = [f"{name.replace('_', ' ')}: {value}" for name, value in persona.attributes]
    return "; ".join(filter(None, [*attributes, persona.text]))
