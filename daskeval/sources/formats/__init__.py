"""The file formats: parquet, ipc, delimited and jsonlines each offer `columns(request)` and `blocks(request)`."""
