"""Files that people take for readable exports, and how to get the right one."""

import re

from hetermpc.data_loaders.io.preview import Preview

_DISCORD_REMEDY = "Export the channel with DiscordChatExporter as JSON (-f Json)."
_ARCHIVES = (".tar", ".tar.gz", ".tar.bz2", ".tar.zst", ".tgz", ".xz", ".7z", ".rar")
_BY_SUFFIX = {
    _ARCHIVES: "an archive. Unpack it, and give the folder.",
    (".db", ".sqlite", ".sqlite3"): "a database. Save its table of messages as CSV.",
    (".pdf", ".doc", ".docx", ".rtf"): "a document. Save it as plain text, with `Name: text` on each line.",
    (".crypt12", ".crypt14", ".crypt15"): "an encrypted WhatsApp backup. Use Export chat in the app.",
}
_BY_OPENING = {
    r"<html.*(?:chatlog|DiscordChatExporter)": f"DiscordChatExporter's HTML. {_DISCORD_REMEDY}",
    r"={20,64}\nGuild: ": f"DiscordChatExporter's plain text. {_DISCORD_REMEDY}",
    r"<html.*Exported Data": "Telegram's HTML export. Export it again, and choose JSON as the format.",
    r"<html.*reddit": "a saved Reddit page. Add .json to the thread's address, and save that.",
    r"<html": "a web page. Export the conversation as JSON or CSV.",
}
_BY_FIELDS = {
    (
        "id",
        "timestamp",
        "contents",
    ): f"from a Discord data package, which has only one person's side. {_DISCORD_REMEDY}",
    ("id", "profile"): "Slack's list of users. Give the export's whole folder or zip.",
    ("id", "name", "members"): "Slack's list of channels. Give the export's whole folder or zip.",
    ("type", "ts"): "a day of a Slack channel under another name. Pass --format slack.",
}


def what_it_seems(preview: Preview) -> str | None:
    """The end of a sentence about the file, with a remedy, if it is of a known kind that no reader takes."""
    opening = "\n".join(preview.lines)
    opening = re.sub(r"\A\s*<!doctype html>\s*", "", opening, flags=re.IGNORECASE)
    kinds = [kind for suffixes, kind in _BY_SUFFIX.items() if preview.name.endswith(suffixes)]
    kinds += [kind for sign, kind in _BY_OPENING.items() if re.match(sign, opening, re.DOTALL)]
    kinds += [kind for fields, kind in _BY_FIELDS.items() if not kinds and preview.has_fields(*fields)]
    return f"seems to be {kinds[0]}" if kinds else None
