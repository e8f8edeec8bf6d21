"""Records, options, protocols and errors that every layer shares. Standard library only."""
