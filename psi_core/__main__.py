from psi_core.cli import main

main()
