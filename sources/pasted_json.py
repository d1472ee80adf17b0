"""What people leave around JSON, of which a parser would only say that it expected a value."""

import re

_CAUSES = {
    r"\s*+\Z": "it is empty",
    r"\s*+```\w*+\s++[\[{]": "it is inside a Markdown code fence; remove the two lines of ```",
    r"\s*+(?://.*+\s++)++[\[{]": "it starts with a // comment, which JSON does not allow; remove that",
}


def why_not_json(text: str) -> str | None:
    return next((cause for shape, cause in _CAUSES.items() if re.match(shape, text)), None)
