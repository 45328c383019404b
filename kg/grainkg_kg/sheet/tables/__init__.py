"""From the worksheets of one file to its `Table`s. `reading` runs the steps.

`layout` finds each table and its header, and `cleaning` tidies its cells. `curves` reads raw curves, and `reshaping`
gives each test a row. `columns` parses the values, with `roles` and `composition`. `fill_down`, `titles` and
`inferred_roles` add what the cells only imply, `exclusions` marks rows, and `repeated_tables` compares the tables.
`grouping` makes the keys by which rows are compared, here and in `merging`.
"""
