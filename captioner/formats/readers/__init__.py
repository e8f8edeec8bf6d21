"""A reader for each kind of file that holds timed text. `formats.reading` chooses among them."""
