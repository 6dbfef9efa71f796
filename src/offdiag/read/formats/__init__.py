"""Each format turns a file into a `File`: its columns, and SQL for its rows. docs/files.md lists them."""
