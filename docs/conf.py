"""Sphinx's settings."""

project = "fastcls"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
default_role = "literal"
myst_heading_anchors = 3
autodoc_typehints = "none"
# Methods that scikit-learn defines are documented there.
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,_MetadataRequester,ClassifierMixin,TransformerMixin,"
    "_SetOutputMixin,ClassNamePrefixFeaturesOutMixin",
    "exclude-members": ",".join(f"set_{name}_request" for name in ("fit", "partial_fit", "score")),
}
numpydoc_show_class_members = False
