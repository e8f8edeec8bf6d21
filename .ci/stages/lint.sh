# Style for all code; types and layers for the package.

ruff check .
ruff format --check .
mypy
lint-imports --no-logo
