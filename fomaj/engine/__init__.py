"""The engine: plans a definition, compiles it through LLVM, and runs it. docs/engine.md is the tour."""
