"""Text for LaTeX, and how wide it will be."""

import re
import unicodedata

from ablate.render.blocks import printable

_COMMANDS = {c: f"\\{c}" for c in "&%$#_{}"} | {c: f"{{{c}}}" for c in "[]*`-"}
_COMMANDS |= {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "~": r"$\sim$",
    "±": r"$\pm$",
    "·": r"$\cdot$",
    "×": r"$\times$",
    "≈": r"$\approx$",
    "→": r"$\rightarrow$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "\u00a0": "~",
    "†": r"\dag{}",
    "–": "--",
    "✓": r"\checkmark{}",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
# Letters and accents that pdflatex sets in any font encoding.
_LETTERS = "ßæÆøØœŒłŁ°"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
# In ems: those of Computer Modern in small sizes, which is wider than Times.
_WIDTHS = dict.fromkeys(" .,:;!'|[]ilfjI-", 0.34) | dict.fromkeys("()rst", 0.42)
_WIDTHS |= dict.fromkeys("mw%&@+=<>~±Δ×≈→", 0.87) | dict.fromkeys("MW", 1.07)


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    accent = unicodedata.normalize("NFD", character)[1:]
    is_accented = character < "\u0180" and accent and accent in _ACCENTS
    if character.isascii() or character in _LETTERS or is_accented:
        return character
    return f"\\ifdefined\\Umathcode {character}\\else{{[}}U+{ord(character):04X}{{]}}\\fi{{}}"


def escaped(text: str) -> str:
    marked = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"(?<=\w)\{-\}(?=\w)", "-", marked)


def figure(text: str) -> str:
    return re.sub(r"(?<!\w)(\{-\}|\+)(?=\d)", lambda m: f"${m[1].strip('{}')}$", escaped(text))


def ems(text: str) -> float:
    """A little more than its width."""

    def width(character: str) -> float:
        if r"\Umathcode" in _character(character):
            return 4.8  # pdflatex spells out its code
        return _WIDTHS.get(character, 0.8 if character.isupper() else 0.55)

    return sum(map(width, printable(text)))
