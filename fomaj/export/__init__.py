"""A formula in other forms: the strict core, its schemas, a circuit, LaTeX. docs/core.md gives the plan."""

FORMATS = ("core", "schemas", "circuit", "dot", "latex")
