"""The report for stakeholders: one HTML file that needs no network."""
