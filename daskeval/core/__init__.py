"""The core of an evaluation: plan, update, merge, next pass, result. It reads no file and starts no thread."""
