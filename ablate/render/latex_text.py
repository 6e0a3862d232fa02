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
    "—": "---",
    "…": r"\ldots{}",
    "\u2018": "{`}",
    "\u2019": "'",
    "“": "``",
    "”": "''",
}
_MATH = {"≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "←": r"\leftarrow", "↔": r"\leftrightarrow"}
_MATH |= {
    "∞": r"\infty",
    "√": r"\surd",
    "÷": r"\div",
    "∈": r"\in",
    "∇": r"\nabla",
    "∂": r"\partial",
}
_MATH |= {"⊕": r"\oplus", "⊗": r"\otimes", "\u2113": r"\ell", "\u00b5": r"\mu", "\u2212": "-"}
_MATH |= {c: f"^{n}" for n, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
_MATH |= {c: f"_{n}" for n, c in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_COMMANDS |= {character: f"${command}$" for character, command in _MATH.items()}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
# Letters and accents that pdflatex sets in any font encoding.
_LETTERS = "ßæÆøØœŒłŁ°"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
# In ems: those of Computer Modern in small sizes, which is wider than Times.
_WIDTHS = dict.fromkeys(" .,:;!'|[]ilfjI-", 0.34) | dict.fromkeys("()rst", 0.42)
_WIDTHS |= dict.fromkeys("mw%&@+=<>~±Δ×≈", 0.87) | dict.fromkeys([*"MW→—…", *_MATH], 1.07)
_EXPONENT = re.compile(r"(?<=\d)e([+-])0*(\d+)")


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    return character


def beyond_pdflatex(latex: str) -> list[str]:
    """The characters that need a font or a package of the user's."""

    def is_set(character: str) -> bool:
        accent = unicodedata.normalize("NFD", character)[1:]
        is_accented = bool(character < "\u0180" and accent and accent in _ACCENTS)
        return character.isascii() or character in _LETTERS or is_accented

    return [character for character in dict.fromkeys(latex) if not is_set(character)]


def for_any_engine(character: str) -> str:
    return rf"\ifdefined\Umathcode {character}\else{{[}}U+{ord(character):04X}{{]}}\fi{{}}"


def escaped(text: str) -> str:
    marked = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"(?<=\w)\{-\}(?=\w)", "-", marked)


def figure(text: str) -> str:
    """Numbers, with proper signs and powers of ten."""
    marked = _EXPONENT.sub(lambda m: rf"${{\times}}10^{{{m[1].strip('+')}{m[2]}}}$", escaped(text))
    marked = re.sub(r"(?<![\w^])(\{-\}|\+)(?=\d)", lambda m: f"${m[1].strip('{}')}$", marked)
    return re.sub(r"(?<=\d)\{\*\}", "$^{*}$", marked)


def ems(text: str) -> float:
    """A little more than its width."""

    def width(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF":
            return 1.05
        return _WIDTHS.get(character, 0.8 if character.isupper() else 0.55)

    return sum(map(width, printable(text))) + 0.7 * len(_EXPONENT.findall(text))
