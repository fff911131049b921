"""What is kept on disk: the journal of calls, its files, and the count of each quota."""
