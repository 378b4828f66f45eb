"""Taking rows down a tree."""
