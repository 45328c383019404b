"""Reading and writing plain tables: CSV, workbooks and Parquet."""
