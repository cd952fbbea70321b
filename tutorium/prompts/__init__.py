"""Template files, and the functions that fill them."""
