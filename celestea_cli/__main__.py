"""Entry point for `python -m celestea_cli`."""

from celestea_cli.cli.main import main

if __name__ == "__main__":
    main()
