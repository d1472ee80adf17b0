"""The commands' share of recall/display.py, which the terminal browser uses too."""

from ..core.wording import duration, harmless
from ..recall.display import Display, marked, zone_named

__all__ = ["Display", "duration", "harmless", "marked", "zone_named"]
