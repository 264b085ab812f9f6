"""Running SQL on a caller's connection: quoting, transactions, notices, Ctrl-C and progress."""
