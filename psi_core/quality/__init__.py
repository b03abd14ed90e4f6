"""The quality gate, on Great Expectations: built-in checks of the profile, and the user's own of the rows."""
