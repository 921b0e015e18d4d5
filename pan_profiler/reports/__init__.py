"""Results as blocks of text, tables and charts, for a terminal, a notebook or a page."""
