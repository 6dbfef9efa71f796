"""Each engine makes a `Source` of its own kind of data, and is imported only when such data arrives."""
