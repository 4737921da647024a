from phenoscale.cli.main import main

main()
