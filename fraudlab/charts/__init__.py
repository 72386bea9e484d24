"""Data in, Altair chart out; shared by the pages and the report."""
