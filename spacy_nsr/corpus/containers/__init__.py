"""What several forms are stored in: JSON, Parquet, tables with a header, and workbooks."""
