"""Keeping a wing of MemPalace in step with this store."""
