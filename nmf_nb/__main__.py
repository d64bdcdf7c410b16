"""`python -m nmf_nb` runs the demo."""

from .demo import main

if __name__ == "__main__":
    main()
