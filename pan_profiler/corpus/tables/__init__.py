"""Tables of posts and query logs."""
