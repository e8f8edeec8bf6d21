"""Many files: which need work, what their outputs are called, and running their jobs here or on Ray."""
