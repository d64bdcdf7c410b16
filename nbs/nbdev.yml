project:
  output-dir: _docs

website:
  title: "nmf_nb"
