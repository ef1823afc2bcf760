"""The `oscdesign` command: parse, call the library, print."""
