"""Where a table's holes are, and what they depend on."""
