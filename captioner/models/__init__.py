"""Which models there are, where they are kept, and which role each plays in a job."""
