project:
  type: website

format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    grid:
      body-width: 960px
    html-math-method: katex
    code-overflow: wrap

website:
  search: true
  page-navigation: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - section: Start
        contents: [index.ipynb, choosing.ipynb]
      - section: Tutorials
        contents: tutorials/*.ipynb
      - section: Derivations
        contents: derivations/*.ipynb
      - section: Reference
        contents:
          - reference/nmf.ipynb
          - reference/fixed_norm.ipynb
          - reference/pnnmf.ipynb
          - reference/gnmf.ipynb
          - reference/stages.ipynb
          - reference/unmix.ipynb
          - text: select_rank
            href: derivations/14_rank.ipynb#select_rank
          - text: consensus
            href: derivations/15_stability.ipynb#consensus
          - reference/metrics.ipynb
          - reference/datasets.ipynb
          - reference/synthetic.ipynb
          - reference/plots.ipynb
          - section: Internals
            contents: source/*.ipynb
      - section: Benchmarks
        contents: benchmarks/*.ipynb
      - limits.ipynb
      - contributing.ipynb

metadata-files: [nbdev.yml]
