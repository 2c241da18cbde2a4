"""The file formats: parquet, ipc, delimited and jsonlines each offer `heading(request)` and `blocks(request)`."""
