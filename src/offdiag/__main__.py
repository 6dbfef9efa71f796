from offdiag.cli import main

main()
