from lkcat.cli import main

main()
