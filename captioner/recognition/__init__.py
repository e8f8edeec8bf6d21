"""From windows of sound to timed words: language ID, retries, recovery and hallucination checks."""
