"""Python's numbers as the library's tables and as text, and the calculator that joins the two."""
