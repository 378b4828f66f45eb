"""How `chained` draws one column."""
