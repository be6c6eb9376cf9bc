"""`python -m idslab` is the `idslab` command."""

from idslab.cli import main

if __name__ == "__main__":
    main(prog_name="idslab")
