"""Files in, sound and facts about the picture out. Every use of FFmpeg is here."""
