"""The engines whose history can be read."""

from .claude import Claude
from .codex_history import Codex
from .copilot import Copilot
from .gemini import Gemini
from .grok import Grok
from .muse import Muse
from .omp import OhMyPi
from .openclaw import OpenClaw
from .pi import Pi
from .reader import Reader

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
]
READERS = {reader.engine: reader for reader in _ALL}
