"""Models, and the plumbing that downloads, converts and runs them."""
