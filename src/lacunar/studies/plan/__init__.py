"""From a description of a study to the fits that it needs. All checking happens here."""
