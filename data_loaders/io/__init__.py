"""Bytes to rows: archives, text files, tables, spreadsheets and times."""
