from lkcat.launching import launch


def main() -> None:
    launch("lkcat.cli")


if __name__ == "__main__":
    main()
