"""A job's outputs: checks before the work, atomic writes that lose nothing, --mux and --burn."""
