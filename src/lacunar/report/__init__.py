"""Text tables, plots and HTML pages, drawn from plain arrays and frames."""
