"""The engines whose history can be read."""

from .antigravity import Antigravity
from .bob import Bob
from .claude import Claude
from .codex import Codex
from .copilot import Copilot
from .cursor import Cursor
from .gemini import Gemini
from .grok import Grok
from .hermes import Hermes
from .jcode import Jcode
from .muse import Muse
from .omp import OhMyPi
from .openclaw import OpenClaw
from .opencode import OpenCode
from .pi import Pi
from .reader import Reader
from .zcode import ZCode

_ALL: list[Reader] = [
    Claude(),
    Codex(),
    Gemini(),
    Copilot(),
    Pi(),
    OhMyPi(),
    OpenClaw(),
    Grok(),
    Muse(),
    OpenCode(),
    Cursor(),
    Jcode(),
    Antigravity(),
    Bob(),
    ZCode(),
    Hermes(),
]
READERS = {reader.engine: reader for reader in _ALL}
