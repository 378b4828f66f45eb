"""What predicts the target."""
