"""Turns an Arrow array of any type into one kind of column. A value that does not fit raises BadValue."""
