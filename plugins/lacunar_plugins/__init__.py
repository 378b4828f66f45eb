"""The built-in strategies. They reach the host through entry points, like any plugin."""
