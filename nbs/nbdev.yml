project:
  output-dir: _docs

website:
  title: "nmf_nb"
  site-url: "/"
  description: "Fast, literate non-negative matrix factorization: PNNMF clustering and fixed L2-norm NMF"
  repo-branch: main
  repo-url: ""
