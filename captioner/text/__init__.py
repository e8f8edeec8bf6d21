"""Language rules: words, display width and places where a line may break."""
