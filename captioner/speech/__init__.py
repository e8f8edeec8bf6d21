"""Where a recording has speech or other sound, and how that is packed into windows."""
