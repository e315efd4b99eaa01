"""One small module for each way of telling a model who is speaking."""

from importlib import import_module

from hetermpc.models.responder import Responder

_CLASSES = {
    "base": "graph.Base",
    "graph": "graph.Graph",
    "concat": "concat.Concat",
    "flat": "flat.Flat",
    "twin": "twin.Twin",
    "style": "style.Style",
    "priming": "priming.Priming",
    "user-id": "user_id.UserId",
    "paa": "paa.PersonaAdaptive",
    "prompt": "chat.Prompted",
    "lora": "chat.Lora",
}


def variant_class(name: str) -> type[Responder]:
    module, attribute = _CLASSES[name].split(".")
    return getattr(import_module(f"{__name__}.{module}"), attribute)
