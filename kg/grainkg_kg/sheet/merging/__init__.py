"""From the tables of all files to one `Sheet`. `merge` runs the steps.

`align` puts all rows under one set of columns, `corrections` applies later files to earlier ones, `join` completes each
row from the other tables, and `matching` places maps and curves by their names. The `Sheet` then groups its rows into
`conditions` and counts its `measurements`. `revisions` tells beforehand whether a new file is an edit of an old one.
"""
