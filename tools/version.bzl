"""The version of the program, the libraries and the packages."""

VERSION = "0.1.0"
