"""From spreadsheets of alloys, treatments and tests to one `Sheet` of conditions and measurements.

There are two steps. `tables` reads one file: it finds the tables on its worksheets, cleans them, gives each column a
role and each test a row, and returns a `Workbook` of plain `Table`s, which a study stores. `merging` then joins the
tables of all files to each other and to the maps, and groups their rows into conditions. Both use `vocabulary`, which
knows how labs write units, elements, alloys, treatments and loads. Imports go one way: merging, tables, vocabulary.
"""
