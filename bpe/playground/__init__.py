"""A local page for trying vocabularies and watching one being trained."""
