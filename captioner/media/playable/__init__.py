"""Gives browsers a recording that they seek and decode exactly, on the player's clock."""
