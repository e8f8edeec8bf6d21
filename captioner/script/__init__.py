"""Times an author's text: scripts, lyrics, subtitles to retime, and corrections to saved words."""
