"""From stored results to leaderboards, verdicts and reports."""
