"""The code generator: from a plan to the text of an LLVM module."""
