"""How predictions and fills are scored."""
