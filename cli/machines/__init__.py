"""Commands that reach other machines over ssh, and what answers them there."""
