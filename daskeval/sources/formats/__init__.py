"""One module for each file format. Each has `columns(request)` and `blocks(request)`."""
