"""Sphinx settings for the book."""

project = html_title = "idslab"
extensions = ["myst_nb", "sphinx-mathjax-offline"]
exclude_patterns = ["**/.ipynb_checkpoints"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"
html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_show_search_summary = False  # a browser won't fetch the summaries from file://
html_show_copyright = html_copy_source = False
