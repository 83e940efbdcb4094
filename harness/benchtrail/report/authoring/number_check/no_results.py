"""The common ways to write a numeral that is no result, such as a date, "Figure 1" or "Python 3.11"."""

from __future__ import annotations

import re

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_TIME = r"(?:(?:T|,? |,? at )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?"
_ADDRESS_OR_DATE = re.compile(
    rf"""\b(?:https?|ftp)://\S+
    | (?<![\w.,])(?:
        {_YEAR}([-/])(?:0\d|1[0-2])\1[0-3]\d | [0-3]?\d([./])[0-3]?\d\2{_YEAR}
      | {_DAY}\s(?:of\s)?{_MONTH}(?:,?\s{_YEAR})? | {_MONTH}\s(?:{_DAY},?\s)?{_YEAR}
      | (?<=\b[Oo]n\s){_MONTH}\s{_DAY}
      | (?:[Ii]n|[Ss]ince|©)\s{_YEAR}(?=[,.;:)]|\s*$)
    ){_TIME.replace(" ", "[ ]")}(?![\w]|[.,]\d)""",
    re.VERBOSE,
)

# A form must be whole words, and whatever reads as an amount is none: "Python 3.11 ms", "Figure 1.5× faster".
_START = r"(?<!\w)(?<!\d[-.,:/–])"
_END = r"(?!\w|[-.,:/–]\d)"
_AMOUNT = r"""[-\s]?(?:
    [%×°‰€$£] | /\s?(?:s|sec|min|h|tok|req)\b
  | (?:[kKMGT]i?B|[kMG]bps|[mµμnu]?s|secs?|min|h|[km]?Wh?|k?J|[kMG]?Hz|x|k|tok|t/s|req|[TRQ]PS|[trq]ps)\b
  | (?:(?:milli|micro|nano)?seconds?|minutes?|hours?|times|fold|percent|per\s(?:cent|second)|watts?)\b
  | (?:tokens|requests)(?:/|\sper\b)
)"""
_COUNT = r"\s(?:tokens|requests|users|runs|errors|failures|samples|points|out\sof|more|fewer|less)\b"

_PART = (
    r"(?:fig(?:ure)?|table|chart|listing|section|chapter|appendix|part|step|phase|stage|equation|eq"
    r"|example|footnote|note|item|option|scenario|experiment|tier|question|rule)"
)
_PLACE = r"\d{1,2}(?:\.\d{1,2}){0,2}(?:(?![hkmsx])[a-z])?"
_REFERENCE = rf"""(?<!\bper\s)(?<!\beach\s)(?<!\bevery\s)(?:
    (?i:{_PART})\s{_PLACE} | (?i:fig|eq|sec)\.\s?{_PLACE} | §\s?{_PLACE}
  | (?i:{_PART}s)\s{_PLACE}(?:(?:,\s|\sand\s|\sto\s|[-–]){_PLACE})+
)(?!{_COUNT})"""

# Engines are left out: "Ollama 69.4" is how a result is written.
_PLATFORM = (
    r"(?:CUDA|cuDNN|NCCL|ROCm|Ubuntu|Debian|Fedora|RHEL|macOS|iOS|Android|Windows|Node\.js|Java|JDK|GCC|Clang"
    r"|LLVM|Docker|Kubernetes|PostgreSQL|Postgres|MySQL)"
)
_STANDARD = (
    r"(?:PCIe|PCIe\sGen|Gen|NVLink|USB|TLS|OAuth|Wi-Fi|Bluetooth|Apache|GPL|CC[-\s]BY|Linux|[Kk]ernel)"
)
_MODEL = r"(?:L[Ll]a[Mm][Aa]|Qwen|Gemma|Gemini|Phi|GPT|Claude|Granite|OLMo)"
_LANES = r"x(?:1|2|4|8|16)"
_VERSION = rf"""
    Python\s[23](?:\.\d\d?)? | (?:Go|Rust|PyTorch|TensorFlow|NumPy)\s[12]\.\d\d?
  | {_PLATFORM}\s[1-3]?\d(?:\.\d\d?)?
  | {_STANDARD}\s\d(?:\.\d\d?)?(?:\s{_LANES})? | (?:PCIe|Gen\d)\s{_LANES} | {_LANES}(?=\s(?:slot|lane|link))
  | {_MODEL}\s[1-5](?:\.\d)?(?:\s\d+(?:\.\d)?B)?
  | [Vv]ersion\s\d+(?:\.\d+)? | [Dd]river\s\d{{3}}(?:\.\d+)?
  | (?!\d+(?:\.\d{{3}})+(?!\.?\d))\d+(?:\.\d+){{2,3}}(?::\d+)?
"""
_CODE = r"""
    (?:HTTP|[Ss]tatus(?:\scode)?)\s[1-5]\d\d | HTTP[/\s][123](?:\.[01])? | [1-5]xx
  | [1-5]\d\d\s(?:OK|Bad\sRequest|Not\sFound|Too\sMany\sRequests|Internal\sServer\sError|Service\sUnavailable)
  | [Ee]xit\s(?:code|status)\s\d{1,3} | (?:[Pp]ort\s|localhost:)\d{2,5}
  | (?:RFC|PEP|ISO|IEC|IEEE)\s\d+(?:[-.]\d+)?
  | (?:PR|MR|[Ii]ssue|[Bb]ug|[Tt]icket|[Pp]ull\srequest)\s\#?\d+ | \w*\#\d{2,}
"""
_ORDINAL = r"(?:st|nd|rd|th)"
_PHRASE = rf"""
    \d\d?[-\s]min(?:ute)?s?\sread
  | (?:\d\d?-\s(?:and|or|to)\s)?(?:\d{{1,3}}|1\.58)-[Bb]it
  | (?!(?<=\ba\s)\d+{_ORDINAL}\s(?:of|the|as|less|more)\b)\d+{_ORDINAL}
  | \d\d\.\d+{_ORDINAL}(?=[-\s]percentile)
  | 9[059]\s?%\s(?:confidence|intervals?|CIs?)
  | [123]D | [1248]U | [QH][1-4]\s{_YEAR}
"""
_COMMON_FORM = re.compile(
    rf"{_START}(?:(?:{_REFERENCE}|{_VERSION}|{_CODE})(?!{_AMOUNT})|{_PHRASE}){_END}", re.VERBOSE
)


def blanked(text: str) -> str:
    """With spaces in their place, so that everything else keeps its position."""
    for pattern in (_ADDRESS_OR_DATE, _COMMON_FORM):
        text = pattern.sub(lambda match: " " * len(match[0]), text)
    return text
