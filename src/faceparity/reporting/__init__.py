"""Findings, tables, figures and the HTML page, all made from results."""
