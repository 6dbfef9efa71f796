"""What each result says, as blocks that any format can lay out. Each module has a `document` function."""
