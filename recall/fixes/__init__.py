"""What made an error go away before."""

from .advice import advice_for_run

__all__ = ["advice_for_run"]
