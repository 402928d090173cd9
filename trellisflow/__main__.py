from ._core import load


def main() -> None:
    load("cli.main").main()


if __name__ == "__main__":
    main()
