"""Finding secrets in text and masking them."""

from .redactor import Redactor, seal
from .shapes import MASK

__all__ = ["MASK", "Redactor", "seal"]
