"""From a user's tables to an audit."""
