"""The pages: each view parses, calls one action or selector, and renders."""
