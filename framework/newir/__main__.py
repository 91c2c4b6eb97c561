"""`python -m newir`."""

from newir.cli import main

if __name__ == "__main__":
    main()
