"""The stretches of a text that stay as they are (URLs and code), and the contact details that do not."""

import re
from bisect import bisect_right

EMAIL_PLACEHOLDER, PHONE_PLACEHOLDER = "@email", "@phone"

# Each pattern can start only at the edge of a token or has a bounded length, so the time grows as the text does.
_VERBATIM = re.compile(
    r"""
      ```.*?(?:```|\Z)
    | (?<![\w`])`[^`\n]{1,500}`(?!\w)
    | \b(?:[a-z]{2,10}://|www\.)[^\s<>"]+
    | (?<![\w.-])[\w-]++(?:\.[\w-]++)++/[^\s<>"]*                 # a URL without its scheme
    | (?<![\w/.~])(?!/u/)(?:~|\.{1,2})?/[\w.-]++/[^\s<>"]*        # a path
    | (?<![\w/.~])(?:~|\.{1,2})/[^\s<>"]+
    | \b[a-z]:\\[^\s<>"]+
    | (?<![\w.-])[\w.-]++@[\w.-]++:[~/\w][^\s<>"]*                # a shell prompt or a remote path
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_EMAIL = re.compile(r"(?<![a-z\d.%+_-])[a-z\d.%+_-]++@(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}(?![a-z\d])", re.IGNORECASE)
_PHONE = re.compile(
    r"""
    (?<![A-Za-z\d_+./=#$-])(?<!\d[:,\ ])
    (?: \+[1-9](?:[\ .()-]{0,2}\d){7,14}                          # international
      | (?:1[\ .-])?(?:\([2-9]\d\d\)\ ?|[2-9]\d\d[.-])\d{3}[.-]\d{4}    # North American
      | \([2-9]\d\d\)\ ?\d{3}\ ?\d{4}
      | \(?0[1-9]\d{0,3}\)?(?:[\ /-]\d{3,8})(?:[\ -]\d{3,4})?     # with a trunk prefix
      | 0[1-9](?:[\ .]\d\d){4}
      | (?P<bare>\d(?:[\ -]?\d){6,11})                            # only where the text says that it is one
    )
    (?![A-Za-z\d_]|[.:,/\ -]\d)
    """,
    re.VERBOSE,
)
_PHONE_CUE = re.compile(
    r"\b(?:(?:call|text|ring|reach|whatsapp)(?: (?:me|us|him|her|them))?(?: (?:at|on))?"
    r"|(?:(?:tele)?phone|tel|mobile|cell|fax)(?: number| no)?|(?:my|his|her|our) number)(?: is|'s)?[ .:]{1,3}\Z",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4}")
_MANY_DIGITS = re.compile(r"\d(?:[ .()/-]{0,2}\d){6}")
_FEWEST_DIGITS = 9  # of a number with its area code
_CUE_REACH = 30  # characters


class Verbatim:
    """The URLs, paths and code of a text: `position in Verbatim(text)` says whether a character is part of one."""

    def __init__(self, text: str) -> None:
        could_have_any = any(sign in text for sign in ("/", "`", "\\", "@", "www."))
        matches = _VERBATIM.finditer(text) if could_have_any else ()
        self._edges = [edge for match in matches for edge in match.span()]

    def __contains__(self, position: int) -> bool:
        return bisect_right(self._edges, position) % 2 == 1


def without_contacts(text: str) -> str:
    """Replace e-mail addresses and phone numbers, outside URLs and code.

    Args:
        text: Any text.

    Returns:
        The text, with one placeholder for each address or number.

    Example:
        >>> without_contacts("Write to ana@example.com or call +44 20 7946 0958.")
        'Write to @email or call @phone.'
    """
    if "@" in text:
        text = _replace(_EMAIL, EMAIL_PLACEHOLDER, text)
    if _MANY_DIGITS.search(text):
        text = _replace(_PHONE, PHONE_PLACEHOLDER, text)
    return text


def _replace(pattern: re.Pattern[str], placeholder: str, text: str) -> str:
    verbatim = Verbatim(text)

    def replacement(match: re.Match[str]) -> str:
        is_contact = match.start() not in verbatim and (pattern is _EMAIL or _is_phone_number(match))
        return placeholder if is_contact else match[0]

    return pattern.sub(replacement, text)


def _is_phone_number(match: re.Match[str]) -> bool:
    if _DATE.match(match[0]):
        return False
    if _PHONE_CUE.search(match.string, max(0, match.start() - _CUE_REACH), match.start()):
        return True
    if match["bare"]:
        return re.fullmatch(r"0[67]\d{8,9}", match[0]) is not None  # a mobile number in much of Europe
    return sum(map(str.isdigit, match[0])) >= _FEWEST_DIGITS
